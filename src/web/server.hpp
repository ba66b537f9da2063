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
    // Checks the head of a request, and returns how many bytes of its body to keep. May throw HttpError.
    std::function<std::size_t(const HttpRequest&)> admit;
    std::function<void(const HttpRequest&, Respond)> handle;
    // Is called for every error response, with as much of the request as had been read.
    std::function<void(const HttpRequest&, const HttpResponse&)> refused;
  };

  Server(Loop& loop, Hooks hooks);
  ~Server();

  void listen(const Listen& settings);  // On failure it throws, and keeps its previous settings.

  struct Impl;

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace barkonce::web
