#pragma once

#include <cstdint>
#include <unordered_map>

#include "barkonce/model/exchange.hpp"
#include "barkonce/system/loop.hpp"

namespace barkonce {

// Runs every transfer at once on one thread of its own. Used from the loop.
class HttpClient {
 public:
  explicit HttpClient(Loop& loop);
  ~HttpClient();

  void fetch(Request request, std::function<void(Reply)> done);

 private:
  class Worker;
  using Deliver = std::function<void(std::uint64_t, Reply)>;
  using Waiting = std::unordered_map<std::uint64_t, std::function<void(Reply)>>;

  void start_worker();

  Loop& loop_;
  // Callbacks stay on the loop's side, so that what they own is never released on another thread.
  std::shared_ptr<Waiting> waiting_ = std::make_shared<Waiting>();
  std::uint64_t last_ticket_ = 0;
  Deliver deliver_;
  std::unique_ptr<Worker> worker_;
};

}  // namespace barkonce
