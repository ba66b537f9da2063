#pragma once

#include <curl/curl.h>

#include <atomic>

// libcurl brings 27 more libraries, which take longer to load than most commands take to run. So it is not
// linked: these stand in for its functions, and load it when the first is called.
namespace barkonce {

void load_curl();  // Throws if it cannot.
void* curl_symbol(const char* name);

template <class Function>
struct CurlFunction {
  const char* name;
  std::atomic<Function*> found = nullptr;

  operator Function*() {
    if (found == nullptr) found = reinterpret_cast<Function*>(curl_symbol(name));
    return found;
  }
};

#define BARKONCE_CURL(name) inline constinit CurlFunction<decltype(::name)> name{#name};
BARKONCE_CURL(curl_easy_cleanup)
BARKONCE_CURL(curl_easy_getinfo)
BARKONCE_CURL(curl_easy_init)
BARKONCE_CURL(curl_easy_perform)
BARKONCE_CURL(curl_easy_setopt)
BARKONCE_CURL(curl_easy_strerror)
BARKONCE_CURL(curl_getdate)
BARKONCE_CURL(curl_multi_add_handle)
BARKONCE_CURL(curl_multi_cleanup)
BARKONCE_CURL(curl_multi_info_read)
BARKONCE_CURL(curl_multi_init)
BARKONCE_CURL(curl_multi_remove_handle)
BARKONCE_CURL(curl_multi_setopt)
BARKONCE_CURL(curl_multi_socket_action)
BARKONCE_CURL(curl_multi_timeout)
BARKONCE_CURL(curl_slist_append)
BARKONCE_CURL(curl_slist_free_all)
#undef BARKONCE_CURL

}  // namespace barkonce
