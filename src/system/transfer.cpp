#include "transfer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/system/loop.hpp"
#include "barkonce/system/shortage.hpp"

namespace barkonce {
namespace {

constexpr std::size_t header_limit = 256 << 10;
constexpr Duration longest_retry_after = 1h;

// A proxy from the environment cannot reach this machine's own services.
std::string unproxied_hosts() {
  const char* listed = std::getenv("no_proxy");
  if (listed == nullptr) listed = std::getenv("NO_PROXY");
  const std::string hosts = listed != nullptr ? listed : "";
  return hosts == "*" ? hosts : "localhost,127.0.0.0/8,::1," + hosts;
}

std::string one_line(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c == '\r' || c == '\n' || c == '\0'; }, ' ');
  return text;
}

}  // namespace

Transfer::Transfer(Request request) : request_(std::move(request)) {
  set(CURLOPT_URL, request_.url.c_str());
  set(CURLOPT_ERRORBUFFER, error_);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // Abandons a stuck DNS lookup, where libcurl would wait for it.
  const long timeout = std::max<long>(1, request_.timeout.count());
  set(CURLOPT_TIMEOUT_MS, timeout);
  set(CURLOPT_CONNECTTIMEOUT_MS, timeout);
  set(CURLOPT_OPENSOCKETFUNCTION, open_socket);
  set(CURLOPT_OPENSOCKETDATA, this);
  set(CURLOPT_HEADERFUNCTION, on_header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, on_body);
  set(CURLOPT_WRITEDATA, this);
  if (!request_.username.empty() || !request_.password.empty()) {
    set(CURLOPT_USERNAME, request_.username.c_str());
    set(CURLOPT_PASSWORD, request_.password.c_str());
  }
  set_route();
  is_mail() ? set_mail() : set_http();
  if (request_.connect_only) {
    set(CURLOPT_CONNECT_ONLY, 1L);
    set(CURLOPT_CERTINFO, 1L);
    set(CURLOPT_SSL_ENABLE_ALPN, 0L);  // The port need not speak HTTP.
  }
}

void Transfer::set_route() {
  if (request_.proxy) set(CURLOPT_PROXY, request_.proxy->c_str());
  set(CURLOPT_NOPROXY, request_.proxy ? "" : unproxied_hosts().c_str());

  // The system's folder of certificates is read as needed; its bundle would be parsed for each connection.
  char* folder = nullptr;
  curl_easy_getinfo(handle(), CURLINFO_CAPATH, &folder);
  if (folder == nullptr && request_.ca_file.empty()) return;
  const char* bundle = request_.ca_file.empty() ? nullptr : request_.ca_file.c_str();
  set(CURLOPT_CAINFO, bundle);
  set(CURLOPT_PROXY_CAINFO, bundle);
}

void Transfer::set_http() {
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  // With HTTP/2, one broken connection would fail many requests.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_USERAGENT, "barkonce/" BARKONCE_VERSION);
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  // Connections are reused only within a burst. The server may be closing an older one, and we could not tell
  // whether a request on it had arrived.
  set(CURLOPT_MAXAGE_CONN, 1L);
  set(CURLOPT_PREREQFUNCTION, before_request);
  set(CURLOPT_PREREQDATA, this);
  if (request_.method == "HEAD") {
    set(CURLOPT_NOBODY, 1L);
  } else if (request_.method != "GET" || !request_.body.empty()) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.data());
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  }
  append("Expect:");
  for (const auto& [name, value] : request_.headers) {
    // Looking for a connection to reuse costs time for each that is open, and there may be thousands.
    if (name == "Connection" && value == "close") {
      set(CURLOPT_FRESH_CONNECT, 1L);
      set(CURLOPT_FORBID_REUSE, 1L);
    }
    append(one_line(value.empty() ? name + ";" : fmt::format("{}: {}", name, value)));
  }
  set(CURLOPT_HTTPHEADER, list_.get());
}

void Transfer::set_mail() {
  set(CURLOPT_PROTOCOLS_STR, "smtp,smtps");
  set(CURLOPT_USE_SSL, long{request_.starttls ? CURLUSESSL_ALL : CURLUSESSL_NONE});
  set(CURLOPT_MAIL_FROM, request_.mail_from.c_str());
  for (const auto& recipient : request_.mail_to) append(one_line(recipient));
  set(CURLOPT_MAIL_RCPT, list_.get());
  set(CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);  // One stale address must not keep an alert from the others.
  set(CURLOPT_SERVER_RESPONSE_TIMEOUT, 1 + request_.timeout / 1s);  // Bounds the QUIT too.
  set(CURLOPT_UPLOAD, 1L);
  set(CURLOPT_READFUNCTION, on_upload);
  set(CURLOPT_READDATA, this);
}

void Transfer::append(const std::string& line) {
  list_.reset(curl_slist_append(list_.release(), line.c_str()));
}

long Transfer::info(CURLINFO what) const {
  long value = 0;
  curl_easy_getinfo(handle(), what, &value);
  return value;
}

bool Transfer::request_written() const {
  if (is_mail()) return uploaded_ == request_.body.size();
  return bytes_before_ && info(CURLINFO_REQUEST_SIZE) > *bytes_before_;
}

curl_socket_t Transfer::open_socket(void* self, curlsocktype, curl_sockaddr* address) {
  const int descriptor = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
  if (descriptor < 0 && (errno == EMFILE || errno == ENFILE))
    static_cast<Transfer*>(self)->out_of_descriptors_ = true;
  return descriptor;
}

// libcurl sends a request again, unasked, when a reused connection closes without a reply.
int Transfer::before_request(void* self, char*, char*, int, int) {
  auto& transfer = *static_cast<Transfer*>(self);
  const bool idempotent = transfer.request_.method == "GET" || transfer.request_.method == "HEAD";
  if (transfer.request_written() && !idempotent) return CURL_PREREQFUNC_ABORT;
  transfer.bytes_before_ = transfer.info(CURLINFO_REQUEST_SIZE);
  return CURL_PREREQFUNC_OK;
}

std::size_t Transfer::on_header(char* data, std::size_t, std::size_t size, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  transfer.header_bytes_ += size;
  if (transfer.header_bytes_ > header_limit) return 0;
  const std::string_view line(data, size);
  if (transfer.is_mail()) {
    // The body keeps the server's latest error reply, which may have several lines.
    auto& message = transfer.reply_.body;
    if (line.starts_with('4') || line.starts_with('5')) {
      if (!message.starts_with(std::string(line.substr(0, 3)) + "-")) message.clear();
      message += line;
    }
  } else if (line.starts_with("HTTP/")) {
    transfer.reply_.headers.clear();
  } else if (const auto colon = line.find(':'); colon != std::string_view::npos) {
    transfer.reply_.headers.emplace_back(lower(line.substr(0, colon)), trim(line.substr(colon + 1)));
  }
  return size;
}

std::size_t Transfer::on_body(char* data, std::size_t, std::size_t size, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  const auto room = transfer.request_.reply_limit - transfer.reply_.body.size();
  transfer.reply_.body.append(data, std::min(size, room));
  transfer.truncated_ = size > room;
  return transfer.truncated_ ? 0 : size;
}

std::size_t Transfer::on_upload(char* data, std::size_t, std::size_t size, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  const auto copied = transfer.request_.body.copy(data, size, transfer.uploaded_);
  transfer.uploaded_ += copied;
  return copied;
}

std::string Transfer::error_message(CURLcode code) const {
  if (out_of_descriptors_) return "barkonce has run out of file descriptors";
  if (code == CURLE_ABORTED_BY_CALLBACK) return "the connection closed before any reply";
  if (header_bytes_ > header_limit) return "the reply's headers exceed 256 KiB";
  std::string message = error_[0] != '\0' ? error_ : curl_easy_strerror(code);
  const auto system_error = static_cast<int>(info(CURLINFO_OS_ERRNO));
  if (code != CURLE_COULDNT_CONNECT || system_error == 0) return message;
  // libcurl's message does not say whether the host refused or was unreachable.
  return fmt::format("{}: {}", message.substr(0, message.find(" after ")), std::strerror(system_error));
}

std::optional<Time> Transfer::certificate_expiry() const {
  constexpr std::string_view field = "Expire date:";
  curl_certinfo* chain = nullptr;
  curl_easy_getinfo(handle(), CURLINFO_CERTINFO, &chain);
  std::optional<Time> first;
  for (int i = 0; chain != nullptr && i < chain->num_of_certs; ++i) {
    for (const curl_slist* item = chain->certinfo[i]; item != nullptr; item = item->next) {
      if (!std::string_view(item->data).starts_with(field)) continue;
      const Time expiry{1s * curl_getdate(item->data + field.size(), nullptr)};
      // The chain was verified, so an expired member is a spare that nothing relies on.
      if (expiry > wall_time()) first = std::min(expiry, first.value_or(expiry));
    }
  }
  return first;
}

Reply Transfer::finish(CURLcode code) {
  if (request_.connect_only) reply_.certificate_expiry = certificate_expiry();
  reply_.status = static_cast<int>(info(CURLINFO_RESPONSE_CODE));
  reply_.maybe_sent = request_written();
  if (code != CURLE_OK && !truncated_) reply_.error = sanitized(error_message(code));
  if (code == CURLE_PEER_FAILED_VERIFICATION) reply_.fault = Reply::Fault::certificate;
  // libcurl resolves a name on a thread, and reports the lack of one as an unknown host.
  const bool out_of_resources =
      out_of_descriptors_ || std::string_view(error_).ends_with("thread failed to start");
  if (out_of_resources && code != CURLE_OK) note_shortage(reply_.error);
  if (out_of_resources || code == CURLE_SSL_CACERT_BADFILE || code == CURLE_URL_MALFORMAT ||
      code == CURLE_OUT_OF_MEMORY) {
    reply_.fault = Reply::Fault::ours;
  }
  curl_off_t value = 0;
  curl_easy_getinfo(handle(), CURLINFO_TOTAL_TIME_T, &value);
  reply_.elapsed = Duration{value / 1000};
  curl_easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &value);
  if (value > 0) reply_.retry_after = 1s * std::min<curl_off_t>(value, longest_retry_after / 1s);
  return std::move(reply_);
}

}  // namespace barkonce
