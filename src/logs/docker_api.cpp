#include "docker_api.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>

#include <array>

#include "barkonce/system/loop.hpp"

namespace barkonce::logs {
namespace {

constexpr Duration patience = 5s;
constexpr std::size_t largest_reply = 16 << 20;

std::size_t receive(char* bytes, std::size_t, std::size_t size, void* context) {
  auto& reply = *static_cast<DockerApi::Reply*>(context);
  if (reply.body.size() > largest_reply) return 0;
  reply.body.append(bytes, size);
  return size;
}

int watch_socket(CURL*, curl_socket_t socket, int what, void* context, void*) {
  const int epoll = static_cast<const Descriptor*>(context)->get();
  epoll_ctl(epoll, EPOLL_CTL_DEL, socket, nullptr);
  epoll_event event{
      ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
      {.fd = socket}};
  if (what != CURL_POLL_REMOVE) epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &event);
  return 0;
}

}  // namespace

DockerApi::Reply::~Reply() {
  curl_multi_remove_handle(multi, easy);
  curl_easy_cleanup(easy);
}

DockerApi::DockerApi(std::string socket) : socket_(std::move(socket)), epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  load_curl();
  multi_ = curl_multi_init();
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, watch_socket);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, &epoll_);
}

DockerApi::~DockerApi() { curl_multi_cleanup(multi_); }

std::unique_ptr<DockerApi::Reply> DockerApi::open(const std::string& path) {
  auto reply = std::make_unique<Reply>();
  reply->multi = multi_;
  CURL* const easy = reply->easy = curl_easy_init();
  // With no version in the path, the daemon answers in its own, whichever that is.
  curl_easy_setopt(easy, CURLOPT_URL, ("http://localhost" + path).c_str());
  curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, socket_.c_str());
  curl_easy_setopt(easy, CURLOPT_PROXY, "");
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, reply.get());
  curl_easy_setopt(easy, CURLOPT_PRIVATE, reply.get());
  curl_multi_add_handle(multi_, easy);
  return reply;
}

bool DockerApi::pump(Duration wait) {
  int running = 0;
  curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
  long timer = -1;
  curl_multi_timeout(multi_, &timer);
  std::array<epoll_event, 64> events{};
  const int ready = epoll_wait(epoll_.get(), events.data(), events.size(),
                               running == 0 || timer == 0 ? 0 : static_cast<int>(wait.count()));
  for (int i = 0; i < ready; ++i) curl_multi_socket_action(multi_, events[i].data.fd, 0, &running);
  bool news = ready > 0 || timer == 0;
  for (int left = 0; const CURLMsg* const message = curl_multi_info_read(multi_, &left); news = true) {
    Reply* reply = nullptr;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &reply);
    curl_easy_getinfo(message->easy_handle, CURLINFO_RESPONSE_CODE, &reply->status);
    reply->over = true;
    if (reply->status >= 300) reply->error = fmt::format("HTTP {}", reply->status);
    if (reply->status == 0) reply->error = curl_easy_strerror(message->data.result);
  }
  return news;
}

std::string DockerApi::get(const std::string& path) {
  const auto reply = open(path);
  for (const auto deadline = steady_time() + patience; !reply->over; pump(100ms)) {
    if (steady_time() > deadline) throw std::runtime_error("it does not answer");
  }
  if (reply->status == 0 || (reply->status >= 500 && reply->status != 501))
    throw std::runtime_error(reply->error);
  return reply->error.empty() ? std::move(reply->body) : "";
}

}  // namespace barkonce::logs
