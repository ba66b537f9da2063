#pragma once

#include <memory>
#include <string>

#include "barkonce/model/time.hpp"
#include "barkonce/system/curl.hpp"
#include "barkonce/system/descriptor.hpp"

namespace barkonce::logs {

// Requests to a daemon's Unix socket, many at once and some without end.
class DockerApi {
 public:
  static constexpr std::size_t largest_reply = 16 << 20;

  // Dropping it ends the request.
  struct Reply {
    std::string body;  // What has come and was not yet taken out.
    bool begun = false;
    bool over = false;
    bool cut = false;  // It was longer than `largest_reply`.
    long status = 0;
    std::string error;

    CURLM* multi = nullptr;
    CURL* easy = nullptr;
    ~Reply();
  };

  explicit DockerApi(std::string socket);  // Throws if descriptors have run out.
  ~DockerApi();

  int descriptor() const { return epoll_.get(); }  // Readable when `pump` has work.

  std::unique_ptr<Reply> open(const std::string& path);
  bool pump(Duration wait);  // Takes in some of what has come; false if nothing did.

  // Waits for the whole reply. Throws if the daemon cannot be reached, or is silent twice in a row.
  std::unique_ptr<Reply> get(const std::string& path);

 private:
  std::string socket_;
  Descriptor epoll_;
  CURLM* multi_;
  bool silent_ = false;
};

}  // namespace barkonce::logs
