#include "docker_api.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>

#include <array>

#include "barkonce/system/loop.hpp"
#include "spare_descriptors.hpp"

namespace barkonce::logs {
namespace {

constexpr Duration patience = 5s;

std::size_t receive(char* bytes, std::size_t, std::size_t size, void* context) {
  auto& reply = *static_cast<DockerApi::Reply*>(context);
  reply.cut = reply.body.size() + size > DockerApi::largest_reply;
  if (reply.cut) return 0;
  reply.body.append(bytes, size);
  return size;
}

std::size_t receive_header(char*, std::size_t, std::size_t size, void* context) {
  static_cast<DockerApi::Reply*>(context)->begun = true;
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
  if (!epoll_) throw std::system_error(errno, std::generic_category());
  load_curl();
  multi_ = curl_multi_init();
  if (multi_ == nullptr) throw std::runtime_error("libcurl cannot start");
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
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, receive_header);
  curl_easy_setopt(easy, CURLOPT_HEADERDATA, reply.get());
  curl_easy_setopt(easy, CURLOPT_PRIVATE, reply.get());
  if (curl_multi_add_handle(multi_, easy) != CURLM_OK)
    throw std::runtime_error("libcurl cannot start a request");
  int running = 0;
  curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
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
    if (reply->status != 0) continue;
    const auto lack = lack_of_descriptors(1);
    reply->error = lack ? lack.message() : curl_easy_strerror(message->data.result);
  }
  return news;
}

// One container that hangs must not hide the others.
std::unique_ptr<DockerApi::Reply> DockerApi::get(const std::string& path) {
  auto reply = open(path);
  for (const auto deadline = steady_time() + patience; !reply->over && steady_time() < deadline;) pump(100ms);
  if (!reply->over) reply->error = "it does not answer";
  const bool was_silent = std::exchange(silent_, !reply->over);
  if (reply->over ? reply->status == 0 : was_silent) throw std::runtime_error(reply->error);
  if (!reply->error.empty()) reply->body.clear();
  return reply;
}

}  // namespace barkonce::logs
