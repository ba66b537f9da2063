#pragma once

#include "barkonce/runtime/listen.hpp"
#include "barkonce/system/loop.hpp"
#include "http.hpp"

namespace barkonce::web {

struct CannotListen : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// HTTP/1.1 on the loop, with or without TLS. It knows limits and deadlines, but no paths.
class Server {
 public:
  struct Hooks {
    // Judges a request by its head: how much of its body to keep. Throws Refusal.
    std::function<std::size_t(const HttpRequest&)> admit;
    std::function<void(const HttpRequest&, Respond)> handle;
    // Hears of every error that is answered, with as much of the request as had been read.
    std::function<void(const HttpRequest&, const HttpResponse&)> refused;
  };

  Server(Loop& loop, Hooks hooks);
  ~Server();

  void listen(const Listen& settings);  // Throws, and then stays as it was.

  struct Hub;

 private:
  std::shared_ptr<Hub> hub_;
};

}  // namespace barkonce::web
