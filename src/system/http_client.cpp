#include "http_client.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "barkonce/system/descriptor.hpp"
#include "barkonce/system/shortage.hpp"
#include "transfer.hpp"

namespace barkonce {
namespace {

constexpr Duration linger = 2s;  // Idle connections are closed after this long without a transfer.

// Above all SIGPIPE, which TLS on a closed socket raises.
sigset_t block_signals() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  return before;
}

}  // namespace

class HttpClient::Worker {
 public:
  explicit Worker(Deliver deliver) : deliver_(std::move(deliver)) {
    if (!poller_ || !bell_) throw std::system_error(errno, std::generic_category());
    watch(bell_.get(), EPOLLIN);
    thread_ = std::thread([this] { run(); });
  }

  ~Worker() {
    stopping_ = true;
    eventfd_write(bell_.get(), 1);
    thread_.join();
  }

  void submit(std::uint64_t ticket, Request request) {
    const std::scoped_lock lock(mutex_);
    if (submitted_.empty()) eventfd_write(bell_.get(), 1);
    submitted_.emplace_back(ticket, std::move(request));
  }

 private:
  struct Running {
    std::uint64_t ticket;
    std::unique_ptr<Transfer> transfer;
  };

  void run() {
    block_signals();
    std::array<epoll_event, 256> events{};
    while (!stopping_) {
      const int count = epoll_wait(poller_.get(), events.data(), events.size(), patience());
      if (count == 0 && running_.empty()) close_all();
      for (int i = 0; i < count; ++i) {
        events[i].data.fd == bell_.get() ? start_submitted() : act(events[i].data.fd, events[i].events);
      }
      if (due_ && *due_ <= steady_time()) {
        due_.reset();
        act(CURL_SOCKET_TIMEOUT, 0);
      }
    }
    close_all();
  }

  int patience() const {
    if (running_.empty()) return multi_ != nullptr ? static_cast<int>(linger.count()) : -1;
    return due_ ? static_cast<int>(std::clamp<Duration>(*due_ - steady_time(), 0ms, 1h).count()) : -1;
  }

  void start_submitted() {
    std::vector<std::pair<std::uint64_t, Request>> batch;
    {
      const std::scoped_lock lock(mutex_);
      eventfd_t rings = 0;
      eventfd_read(bell_.get(), &rings);
      batch.swap(submitted_);
    }
    if (multi_ == nullptr) open();
    for (auto& [ticket, request] : batch) {
      auto transfer = std::make_unique<Transfer>(std::move(request));
      CURL* handle = transfer->handle();
      if (curl_multi_add_handle(multi_, handle) == CURLM_OK) {
        running_.emplace(handle, Running{ticket, std::move(transfer)});
      } else {
        deliver_(ticket, {.error = "libcurl could not start the transfer"});
      }
    }
  }

  void act(int socket, std::uint32_t events) {
    const int ready = ((events & (EPOLLIN | EPOLLHUP)) != 0 ? CURL_CSELECT_IN : 0) |
                      ((events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0);
    int count = 0;
    curl_multi_socket_action(multi_, socket, ready, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      const auto ended = running_.extract(message->easy_handle);
      Reply reply = ended.mapped().transfer->finish(message->data.result);
      curl_multi_remove_handle(multi_, ended.key());
      deliver_(ended.mapped().ticket, std::move(reply));
    }
  }

  void open() {
    multi_ = curl_multi_init();
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 64L);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  }

  void close_all() {
    for (const auto& [handle, running] : running_) curl_multi_remove_handle(multi_, handle);
    running_.clear();
    curl_multi_cleanup(std::exchange(multi_, nullptr));
    due_.reset();
  }

  void watch(int descriptor, std::uint32_t events) {
    epoll_event wanted{.events = events, .data = {.fd = descriptor}};
    if (epoll_ctl(poller_.get(), EPOLL_CTL_MOD, descriptor, &wanted) != 0) {
      epoll_ctl(poller_.get(), EPOLL_CTL_ADD, descriptor, &wanted);
    }
  }

  static int on_socket(CURL*, curl_socket_t socket, int what, void* self, void*) {
    auto& worker = *static_cast<Worker*>(self);
    if (what == CURL_POLL_REMOVE) {
      epoll_ctl(worker.poller_.get(), EPOLL_CTL_DEL, socket, nullptr);
    } else {
      worker.watch(socket, ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) |
                               ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U));
    }
    return 0;
  }

  static int on_timer(CURLM*, long milliseconds, void* self) {
    // Our clock rounds down, and libcurl does not ask again for a timer that came early.
    const Duration delay{milliseconds > 0 ? milliseconds + 1 : 0};
    static_cast<Worker*>(self)->due_ = milliseconds < 0 ? std::nullopt : std::optional(steady_time() + delay);
    return 0;
  }

  Deliver deliver_;
  Descriptor poller_{epoll_create1(EPOLL_CLOEXEC)};
  Descriptor bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::vector<std::pair<std::uint64_t, Request>> submitted_;

  // The thread's own.
  CURLM* multi_ = nullptr;
  std::unordered_map<CURL*, Running> running_;
  std::optional<Duration> due_;
  std::thread thread_;
};

HttpClient::HttpClient(Loop& loop) : loop_(loop) {
  load_curl();
  deliver_ = [post = loop.poster(), waiting = std::weak_ptr(waiting_)](std::uint64_t ticket, Reply reply) {
    post([waiting, ticket, reply = std::move(reply)]() mutable {
      if (const auto callbacks = waiting.lock()) callbacks->extract(ticket).mapped()(std::move(reply));
    });
  };
  start_worker();
}

void HttpClient::start_worker() try {
  if (!worker_) worker_ = std::make_unique<Worker>(deliver_);
} catch (const std::system_error& error) {
  note_shortage("cannot start the thread for HTTP: " + error.code().message());
}

HttpClient::~HttpClient() = default;

void HttpClient::fetch(Request request, std::function<void(Reply)> done) {
  waiting_->emplace(++last_ticket_, std::move(done));
  start_worker();
  if (worker_ && request.mail_to.empty()) return worker_->submit(last_ticket_, std::move(request));
  // libcurl blocks while it waits for a mail server's last word, which would stall every other transfer.
  loop_.offload(
      [deliver = deliver_, ticket = last_ticket_, request = std::move(request)] {
        const sigset_t before = block_signals();  // With no thread to be had, this is the loop's own.
        Transfer transfer(request);
        deliver(ticket, transfer.finish(curl_easy_perform(transfer.handle())));
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
      },
      [] {});
}

}  // namespace barkonce
