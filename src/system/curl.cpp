#include "barkonce/system/curl.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace barkonce {
namespace {

void* or_throw(void* loaded) {
  if (loaded == nullptr) throw std::runtime_error(std::string("cannot load libcurl: ") + dlerror());
  return loaded;
}

void* curl_library() {
  static void* const library = [] {
    void* loaded = or_throw(dlopen("libcurl.so.4", RTLD_LAZY));
    reinterpret_cast<decltype(&curl_global_init)>(or_throw(dlsym(loaded, "curl_global_init")))(
        CURL_GLOBAL_DEFAULT);
    return loaded;
  }();
  return library;
}

}  // namespace

void load_curl() { curl_library(); }

void* curl_symbol(const char* name) { return or_throw(dlsym(curl_library(), name)); }

}  // namespace barkonce
