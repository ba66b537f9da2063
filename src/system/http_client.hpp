#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "barkonce/model/exchange.hpp"
#include "barkonce/system/curl.hpp"

namespace barkonce {

// Runs any number of HTTP requests at once, on one thread of its own. libcurl must already be loaded.
class HttpClient {
 public:
  using Done = std::function<void(Reply)>;

  HttpClient();   // Throws std::system_error if it cannot get its thread or its descriptors.
  ~HttpClient();  // Cancels the requests in progress, without calling back.

  void submit(Request request, Done done);  // `done` is called on the client's thread.

 private:
  void run();
  void start_submitted();

  CurlDriver driver_;  // Only the client's thread uses it.
  Descriptor wakeup_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::vector<std::pair<Request, Done>> submitted_;
  std::thread thread_;
};

}  // namespace barkonce
