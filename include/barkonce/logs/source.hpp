#pragma once

#include <functional>
#include <memory>

#include "barkonce/detect/block.hpp"

namespace barkonce::logs {

using Sink = std::function<void(const Block&)>;

struct Polled {
  bool more = false;       // It stopped after one slice.
  bool moved = false;      // Its cursor did, so saving would spare some reading.
  bool must_save = false;  // Reading again from the saved cursor would not give the same lines.
  bool urgent = false;     // That cannot wait, or a crash would be followed by a false gap.
  std::optional<std::string> blind;
  std::optional<std::string> gap;  // What it had to skip: lines that are gone, or that are past a limit.
  std::optional<Duration> again;   // Its descriptor may not tell of all news: poll by then.
};

// A log that is followed as it grows. Any thread may use it, one at a time, and every method may block.
class Source {
 public:
  virtual ~Source() = default;

  virtual Polled poll(Time now, const Sink& sink) = 0;
  virtual int descriptor() const = 0;  // Readable when there is news since the last poll; -1 if none.
  virtual std::string save() const = 0;
};

struct Following {
  std::string saved;   // Empty on first sight.
  bool daemon = true;  // Otherwise it is polled until it has no more, and then dropped.
  Duration horizon{};  // On first sight, what is older than this need not be read.
};

std::unique_ptr<Source> follow_files(std::vector<std::string> globs, const Following& following);

// The machine's own journals, system and user, if `folder` is empty. It is a gap when journald drops lines of
// a unit that `units` has a glob for.
std::unique_ptr<Source> follow_journal(std::string folder, std::vector<std::string> units,
                                       const Following& following);

struct DockerSettings {
  std::string socket;
  std::vector<std::string> containers;  // Globs; empty for all.
  bool events = false;                  // Starts and exits, each exit with the last output before it.
  bool output = false;                  // Every line.
};
std::unique_ptr<Source> follow_docker(DockerSettings settings, const Following& following);

// The paths that a glob matches. A path that exists matches itself, whatever characters it holds.
std::vector<std::string> expand(const std::string& glob);

}  // namespace barkonce::logs
