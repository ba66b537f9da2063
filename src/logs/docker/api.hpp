#pragma once

#include "barkonce/system/curl.hpp"
#include "replies.hpp"

namespace barkonce::logs {

// Makes requests to the Unix socket of Docker or Podman. Many can run at once, and a response may never end.
class DockerApi {
 public:
  static constexpr std::size_t largest_reply = 16 << 20;

  // A response as it arrives. Destroying it cancels the request, and it must not outlive the DockerApi.
  struct Response {
    ~Response() { driver.remove(handle.get()); }

    CurlDriver& driver;
    std::unique_ptr<CURL, void (*)(CURL*)> handle{curl_easy_init(), curl_easy_cleanup};
    std::string body;  // The caller removes from it what it has used.
    long status = 0;   // It is set when the body begins, or when the response is finished.
    std::string error;
    bool started = false;
    bool finished = false;
    bool truncated = false;  // The body would have grown beyond `largest_reply`.
  };

  // Throws if descriptors have run out, or if libcurl cannot be loaded.
  explicit DockerApi(std::string socket) : socket_(std::move(socket)) { load_curl(); }

  std::unique_ptr<Response> open(const std::string& path);
  // Receives some data for the open responses. Returns false if none arrived within `wait`.
  bool receive(Duration wait) { return driver_.run(driver_.idle() ? 0ms : wait); }
  int descriptor() const { return driver_.descriptor(); }  // It is readable when `receive` has work to do.

  // Both wait for a whole response, and meanwhile receive data for the others. They throw if the daemon
  // cannot be reached, or times out twice in a row.
  std::unique_ptr<Response> get(const std::string& path);
  Inspection inspect(const std::string& id) {
    return read_inspection(get("/containers/" + id + "/json")->body);
  }

 private:
  std::string socket_;
  CurlDriver driver_;
  bool timed_out_ = false;
};

}  // namespace barkonce::logs
