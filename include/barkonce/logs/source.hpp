#pragma once

#include <functional>
#include <memory>

#include "barkonce/detect/block.hpp"

namespace barkonce::logs {

using Sink = std::function<void(const Block&)>;

struct PollResult {
  bool more = false;       // The poll used up its budget, so poll again at once.
  bool moved = false;      // The cursor moved, so saving it would avoid some reading after a restart.
  bool must_save = false;  // Reading again from the saved cursor would not give the same lines.
  bool urgent = false;     // That save cannot wait, because a crash before it would cause a false gap.
  std::optional<std::string> blind;
  // Describes lines that were skipped, because they are gone or over a limit.
  std::optional<std::string> gap;
  std::optional<Duration> again;  // Poll again within this time, even if the descriptor is not readable.
};

// A log that is followed as it grows. Any thread may use it, one at a time, and every method may block.
class Source {
 public:
  virtual ~Source() = default;

  virtual PollResult poll(Time now, const Sink& sink) = 0;
  virtual int descriptor() const = 0;  // It is readable when there is something new to poll, or is -1.
  virtual std::string save() const = 0;
};

struct FollowOptions {
  std::string saved;   // The result of `Source::save`, or empty if the log has never been read.
  bool daemon = true;  // If false, the source is polled until `more` is false, and then destroyed.
  Duration horizon{};  // Without a saved state, lines older than this need not be read.
};

std::unique_ptr<Source> follow_files(std::vector<std::string> globs, const FollowOptions& options);

// Follows the journal files in `folder`, or this machine's system and user journals if it is empty. It
// reports a gap when journald drops lines of a unit that matches a glob in `units`.
std::unique_ptr<Source> follow_journal(std::string folder, std::vector<std::string> units,
                                       const FollowOptions& options);

struct DockerSettings {
  std::string socket;
  std::vector<std::string> containers;  // These are globs. If there are none, all containers match.
  bool events = false;                  // Report starts and exits, each exit with the last output before it.
  bool output = false;                  // Report every line of output.
};
std::unique_ptr<Source> follow_docker(DockerSettings settings, const FollowOptions& options);

// The paths that a glob matches. A path that exists matches itself, whatever characters it holds.
std::vector<std::string> expand_glob(const std::string& glob);

}  // namespace barkonce::logs
