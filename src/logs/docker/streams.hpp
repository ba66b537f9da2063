#pragma once

#include <deque>
#include <map>
#include <set>

#include "api.hpp"
#include "barkonce/logs/source.hpp"

namespace barkonce::logs {

// Follows the output of containers, as many at a time as the limit and the descriptors allow.
class DockerStreams {
 public:
  using Cursors = std::map<std::string, DockerCursor>;  // The key is the container's id.

  DockerStreams(DockerApi& api, Cursors& cursors, bool daemon, LineVisitor visit)
      : api_(api), cursors_(cursors), daemon_(daemon), visit_(std::move(visit)) {}

  void follow(const Container& container, Nanos since);  // `since` applies if it has no cursor yet.
  // Reads what has arrived and opens more streams. Returns true if more may have arrived.
  bool consume(Nanos now);
  bool busy() const { return !open_.empty(); }
  void report(PollResult& polled);  // Adds the lost output, and the reason why containers have to wait.

 private:
  struct Stream {
    Container container;
    std::unique_ptr<DockerApi::Response> response;
    RepeatFilter is_repeat;
    Duration opened;  // This and the other durations are steady times.
    OutputParser output;
    bool got_new_line = false;
  };

  bool read(Stream& stream, Nanos now);
  void note_gap(const Container& container, Nanos from, Nanos until);
  bool open_more();

  DockerApi& api_;
  Cursors& cursors_;
  bool daemon_;
  LineVisitor visit_;
  std::map<std::string, Stream> open_;
  std::deque<Container> waiting_;
  std::set<std::string> wanted_;  // Containers that wait, or that restarted before their last stream ended.
  std::optional<std::string> open_error_;
  std::optional<std::string> gap_;
  Duration retry_at_{};
  Duration last_opened_{};
  Duration quiet_until_{};
};

}  // namespace barkonce::logs
