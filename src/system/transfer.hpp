#pragma once

#include <memory>

#include "barkonce/model/exchange.hpp"
#include "barkonce/system/curl.hpp"

namespace barkonce {

// One HTTP or SMTP request as a libcurl handle. The caller runs the handle, and `finish` then builds the
// reply.
class Transfer {
 public:
  explicit Transfer(Request request);
  Transfer(const Transfer&) = delete;  // libcurl holds its address.

  CURL* handle() const { return handle_.get(); }
  Reply finish(CURLcode code);

 private:
  using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle(), option, value);
  }
  long info(CURLINFO what) const;
  bool is_mail() const { return !request_.mail_to.empty(); }
  bool request_written() const;
  void append(const std::string& line);

  void set_route();
  void set_http();
  void set_mail();
  std::string error_message(CURLcode code) const;
  std::optional<Time> certificate_expiry() const;

  static curl_socket_t open_socket(void* self, curlsocktype, curl_sockaddr* address);
  static int before_request(void* self, char*, char*, int, int);
  static std::size_t on_header(char* data, std::size_t, std::size_t size, void* self);
  static std::size_t on_body(char* data, std::size_t, std::size_t size, void* self);
  static std::size_t on_upload(char* data, std::size_t, std::size_t size, void* self);

  Request request_;
  Reply reply_;
  List list_{nullptr, curl_slist_free_all};  // It holds the headers or the recipients.
  std::optional<long> bytes_before_;         // The bytes written before the request, for a proxy's CONNECT.
  std::size_t header_bytes_ = 0;
  std::size_t uploaded_ = 0;
  bool truncated_ = false;
  bool out_of_descriptors_ = false;
  char error_[CURL_ERROR_SIZE] = {};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace barkonce
