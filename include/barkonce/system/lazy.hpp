#pragma once

#include <atomic>

// libcurl, libsystemd and libarchive depend on dozens of libraries, which take longer to load than most
// commands take to run. So they are not linked. A `Lazy` replaces each function, and loads it at the first
// call.
namespace barkonce {

void* find_symbol(const char* library, const char* name);  // Throws if the library cannot be loaded.

template <class Function>
struct Lazy {
  const char* library;
  const char* name;
  std::atomic<Function*> found = nullptr;

  operator Function*() {
    if (found == nullptr) found = reinterpret_cast<Function*>(find_symbol(library, name));
    return found;
  }
};

}  // namespace barkonce

// NOLINTBEGIN(bugprone-macro-parentheses): it declares that name.
#define BARKONCE_LAZY(library, name) \
  inline constinit Lazy<decltype(::name)> name { library, #name }
// NOLINTEND(bugprone-macro-parentheses)
