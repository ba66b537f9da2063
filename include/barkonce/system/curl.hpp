#pragma once

#include <curl/curl.h>

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

#include "barkonce/model/time.hpp"
#include "barkonce/system/descriptor.hpp"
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

// Throws if the library cannot be loaded.
inline void load_curl() { curl_global_init(CURL_GLOBAL_DEFAULT); }

// Runs many libcurl transfers at once over epoll. One thread at a time may use it.
class CurlDriver {
 public:
  using Done = std::function<void(CURLcode)>;

  CurlDriver();  // Throws std::system_error if descriptors have run out.
  ~CurlDriver() { close(); }

  // Starts a transfer, or returns false. The handle must live until `run` has called `done`, or until
  // `remove` or `close` has cancelled the transfer. `done` may own it.
  bool add(CURL* handle, Done done);
  void remove(CURL* handle);
  void close();  // Cancels all transfers and closes cached connections. The driver stays usable.

  // Advances the transfers, and waits up to `wait` for a socket. Returns false if nothing happened.
  bool run(Duration wait);
  std::optional<Duration> next_timeout() const;    // libcurl needs another `run` within this time.
  int descriptor() const { return epoll_.get(); }  // It is readable when `run` has work to do.
  void wake_on(int descriptor);                    // `run` also returns while this descriptor is readable.

  bool idle() const { return running_.empty(); }
  bool closed() const { return multi_ == nullptr; }

 private:
  static int on_socket(CURL*, curl_socket_t socket, int what, void* self, void*);
  void advance(int socket, std::uint32_t events);
  bool finish_transfers();

  Descriptor epoll_;
  CURLM* multi_ = nullptr;
  std::unordered_map<CURL*, Done> running_;
};

}  // namespace barkonce
