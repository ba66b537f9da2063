#include "http_client.hpp"

#include <sys/eventfd.h>

#include "transfer.hpp"
#include "workers.hpp"

namespace barkonce {

HttpClient::HttpClient() : wakeup_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wakeup_) throw std::system_error(errno, std::generic_category());
  driver_.wake_on(wakeup_.get());
  thread_ = std::thread(&HttpClient::run, this);
}

HttpClient::~HttpClient() {
  stopping_ = true;
  eventfd_write(wakeup_.get(), 1);
  thread_.join();
}

void HttpClient::submit(Request request, Done done) {
  const std::scoped_lock lock(mutex_);
  if (submitted_.empty()) eventfd_write(wakeup_.get(), 1);
  submitted_.emplace_back(std::move(request), std::move(done));
}

void HttpClient::run() {
  constexpr Duration keep_alive = 2s;  // Cached connections are closed after this long without a transfer.
  constexpr Duration longest_wait = 1h;
  block_all_signals();
  while (!stopping_) {
    if (driver_.idle() && !driver_.closed()) {
      if (!driver_.run(keep_alive)) driver_.close();
    } else {
      driver_.run(std::min(driver_.next_timeout().value_or(longest_wait), longest_wait));
    }
    start_submitted();
  }
  driver_.close();
}

void HttpClient::start_submitted() {
  std::unique_lock lock(mutex_);
  if (submitted_.empty()) return;
  auto batch = std::exchange(submitted_, {});
  eventfd_t count = 0;
  eventfd_read(wakeup_.get(), &count);
  lock.unlock();
  for (auto& [request, done] : batch) {
    const auto transfer = std::make_shared<Transfer>(std::move(request));
    const auto finish = [transfer, done = done](CURLcode code) { done(transfer->finish(code)); };
    if (!driver_.add(transfer->handle(), finish)) done({.error = "libcurl could not start the transfer"});
  }
}

}  // namespace barkonce
