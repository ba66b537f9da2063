#pragma once

#include <curl/curl.h>

#include "barkonce/system/lazy.hpp"

namespace barkonce {

constexpr const char* libcurl = "libcurl.so.4";
BARKONCE_LAZY(libcurl, curl_easy_cleanup);
BARKONCE_LAZY(libcurl, curl_easy_getinfo);
BARKONCE_LAZY(libcurl, curl_easy_init);
BARKONCE_LAZY(libcurl, curl_easy_perform);
BARKONCE_LAZY(libcurl, curl_easy_setopt);
BARKONCE_LAZY(libcurl, curl_easy_strerror);
BARKONCE_LAZY(libcurl, curl_getdate);
BARKONCE_LAZY(libcurl, curl_global_init);
BARKONCE_LAZY(libcurl, curl_multi_add_handle);
BARKONCE_LAZY(libcurl, curl_multi_cleanup);
BARKONCE_LAZY(libcurl, curl_multi_info_read);
BARKONCE_LAZY(libcurl, curl_multi_init);
BARKONCE_LAZY(libcurl, curl_multi_remove_handle);
BARKONCE_LAZY(libcurl, curl_multi_setopt);
BARKONCE_LAZY(libcurl, curl_multi_socket_action);
BARKONCE_LAZY(libcurl, curl_multi_timeout);
BARKONCE_LAZY(libcurl, curl_slist_append);
BARKONCE_LAZY(libcurl, curl_slist_free_all);

inline void load_curl() { curl_global_init(CURL_GLOBAL_DEFAULT); }

}  // namespace barkonce
