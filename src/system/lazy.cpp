#include "barkonce/system/lazy.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

// libcurl loads GnuTLS for protocols that we never use. This is what GNUTLS_SKIP_GLOBAL_INIT expands to.
extern "C" int _gnutls_global_init_skip() { return 1; }

namespace barkonce {

void* find_symbol(const char* library, const char* name) {
  void* loaded = dlopen(library, RTLD_LAZY);
  void* symbol = loaded != nullptr ? dlsym(loaded, name) : nullptr;
  if (symbol == nullptr) throw std::runtime_error(std::string("cannot load a library: ") + dlerror());
  return symbol;
}

}  // namespace barkonce
