#include "api.hpp"

#include <fmt/format.h>

#include "barkonce/system/loop.hpp"
#include "barkonce/system/shortage.hpp"

namespace barkonce::logs {
namespace {

std::size_t on_body(char* bytes, std::size_t, std::size_t size, void* context) {
  auto& response = *static_cast<DockerApi::Response*>(context);
  curl_easy_getinfo(response.handle.get(), CURLINFO_RESPONSE_CODE, &response.status);
  response.truncated = response.body.size() + size > DockerApi::largest_reply;
  if (response.truncated) return 0;
  response.body.append(bytes, size);
  return size;
}

std::size_t on_header(char*, std::size_t, std::size_t size, void* context) {
  static_cast<DockerApi::Response*>(context)->started = true;
  return size;
}

void on_finished(DockerApi::Response* response, CURLcode code) {
  curl_easy_getinfo(response->handle.get(), CURLINFO_RESPONSE_CODE, &response->status);
  response->finished = true;
  if (response->status >= 300) response->error = fmt::format("HTTP {}", response->status);
  if (response->status != 0) return;
  const auto shortage = check_free_descriptors(1);
  response->error = shortage ? shortage.message() : curl_easy_strerror(code);
}

}  // namespace

std::unique_ptr<DockerApi::Response> DockerApi::open(const std::string& path) {
  std::unique_ptr<Response> response(new Response{driver_});
  CURL* const handle = response->handle.get();
  // Without an API version in the path, the daemon answers in its own version.
  curl_easy_setopt(handle, CURLOPT_URL, ("http://localhost" + path).c_str());
  curl_easy_setopt(handle, CURLOPT_UNIX_SOCKET_PATH, socket_.c_str());
  curl_easy_setopt(handle, CURLOPT_PROXY, "");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, 1L);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, response.get());
  curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(handle, CURLOPT_HEADERDATA, response.get());
  if (!driver_.add(handle, std::bind_front(on_finished, response.get())))
    throw std::runtime_error("libcurl cannot start a request");
  return response;
}

std::unique_ptr<DockerApi::Response> DockerApi::get(const std::string& path) {
  auto response = open(path);
  for (const auto deadline = steady_time() + 5s; !response->finished && steady_time() < deadline;)
    receive(100ms);
  if (!response->finished) response->error = "it does not answer";
  // A single timeout is tolerated, because one container that hangs must not hide the others.
  const bool timed_out_before = std::exchange(timed_out_, !response->finished);
  if (response->finished ? response->status == 0 : timed_out_before)
    throw std::runtime_error(response->error);
  if (!response->error.empty()) response->body.clear();
  return response;
}

}  // namespace barkonce::logs
