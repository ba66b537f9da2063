#pragma once

#include <deque>
#include <map>
#include <set>

#include "barkonce/logs/source.hpp"
#include "docker_api.hpp"
#include "docker_containers.hpp"
#include "docker_output.hpp"

namespace barkonce::logs {

// Follows the output of containers, as many at a time as the limit and the descriptors allow.
class DockerStreams {
 public:
  using Cursors = std::map<std::string, DockerCursor>;  // By container.
  using Visit = std::function<void(const Container&, Nanos at, std::string_view line)>;

  DockerStreams(DockerApi& api, Cursors& cursors, bool daemon, Visit visit)
      : api_(api), cursors_(cursors), daemon_(daemon), visit_(std::move(visit)) {}

  void follow(const Container& container, Nanos since);  // `since` is for one that has no cursor yet.
  bool take(Nanos now);  // Reads what has come, and asks for more. True if more may have come.
  bool busy() const { return !open_.empty(); }
  void report(Polled& polled);  // Says what was lost, and why containers have to wait.

 private:
  struct Stream {
    Container container;
    std::unique_ptr<DockerApi::Reply> reply;
    Repeats is_repeat;
    Duration opened;  // By steady time, like the times below.
    DockerOutput output;
    bool has_news = false;
  };

  bool read(Stream& stream, Nanos now);
  void note_hole(const Container& container, Nanos from, Nanos until);
  bool open_more();

  DockerApi& api_;
  Cursors& cursors_;
  bool daemon_;
  Visit visit_;
  std::map<std::string, Stream> open_;
  std::deque<Container> waiting_;
  std::set<std::string> wanted_;  // Those that wait, or that started again before their last reply had ended.
  std::optional<std::string> obstacle_;
  std::optional<std::string> gap_;
  Duration retry_at_{};
  Duration last_opened_{};
  Duration quiet_until_{};
};

}  // namespace barkonce::logs
