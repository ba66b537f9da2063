#include "barkonce/system/curl.hpp"

#include <sys/epoll.h>

#include <array>
#include <system_error>

namespace barkonce {

CurlDriver::CurlDriver() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) throw std::system_error(errno, std::generic_category());
}

bool CurlDriver::add(CURL* handle, Done done) {
  if (closed()) {
    multi_ = curl_multi_init();
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 64L);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  }
  if (curl_multi_add_handle(multi_, handle) != CURLM_OK) return false;
  running_.emplace(handle, std::move(done));
  advance(CURL_SOCKET_TIMEOUT, 0);
  return true;
}

void CurlDriver::remove(CURL* handle) {
  if (const auto transfer = running_.extract(handle)) curl_multi_remove_handle(multi_, handle);
}

void CurlDriver::close() {
  while (!idle()) remove(running_.begin()->first);
  if (!closed()) curl_multi_cleanup(std::exchange(multi_, nullptr));
}

bool CurlDriver::run(Duration wait) {
  advance(CURL_SOCKET_TIMEOUT, 0);
  const bool busy = finish_transfers() || next_timeout() == 0ms;
  std::array<epoll_event, 64> events{};
  const int ready =
      epoll_wait(epoll_.get(), events.data(), events.size(), busy ? 0 : static_cast<int>(wait.count()));
  for (int i = 0; i < ready; ++i) advance(events[i].data.fd, events[i].events);
  return finish_transfers() || busy || ready > 0;
}

std::optional<Duration> CurlDriver::next_timeout() const {
  long milliseconds = -1;
  if (!closed()) curl_multi_timeout(multi_, &milliseconds);
  return milliseconds < 0 ? std::nullopt : std::optional(Duration(milliseconds));
}

// libcurl ignores events on a descriptor that is not its own.
void CurlDriver::wake_on(int descriptor) { on_socket(nullptr, descriptor, CURL_POLL_IN, this, nullptr); }

int CurlDriver::on_socket(CURL*, curl_socket_t socket, int what, void* self, void*) {
  const int epoll = static_cast<CurlDriver*>(self)->descriptor();
  epoll_event wanted{
      .events = ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
      .data = {.fd = socket}};
  if (what == CURL_POLL_REMOVE) {
    epoll_ctl(epoll, EPOLL_CTL_DEL, socket, nullptr);
  } else if (epoll_ctl(epoll, EPOLL_CTL_MOD, socket, &wanted) != 0) {
    epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &wanted);
  }
  return 0;
}

void CurlDriver::advance(int socket, std::uint32_t events) {
  const int ready = ((events & (EPOLLIN | EPOLLHUP)) != 0 ? CURL_CSELECT_IN : 0) |
                    ((events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0);
  int running = 0;
  if (!closed()) curl_multi_socket_action(multi_, socket, ready, &running);
}

bool CurlDriver::finish_transfers() {
  const auto before = running_.size();
  for (int left = 0; const CURLMsg* message = curl_multi_info_read(multi_, &left);) {
    running_.at(message->easy_handle)(message->data.result);
    remove(message->easy_handle);
  }
  return running_.size() < before;
}

}  // namespace barkonce
