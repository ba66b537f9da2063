#pragma once

#include <deque>

#include "line.hpp"
#include "scanner.hpp"
#include "supervisors.hpp"

namespace barkonce::detect {

// One parsed line of a supervisor.
struct SupervisorEvent {
  const Supervisor* supervisor = nullptr;
  EventKind kind = EventKind::note;
  bool gives_cause = false;
  // These come from the groups of the MessagePattern.
  std::string name;
  std::string label;
  std::string id;
  std::string worker;
  int times = 1;
  Duration span{};            // The restarts that `times` counts lie in this span, which ends at `at`.
  std::optional<int> status;  // 128 + N for signal N.
  bool by_signal = false;

  bool user = false;   // The line comes from a user's own service manager.
  std::string origin;  // The host, and that user if known.
  std::string identifier;
  int pid = 0;
  std::string text;
  std::string source;
  Time at;
  std::uint64_t offset = 0;  // The line's position in the LineHistory. The parser does not set it.
  bool backlog = false;

  // Returns the time of the nth restart, from 1, assuming that they are evenly spread.
  Time time_of(int nth) const { return at - span * (times - nth) / times; }
  bool is_exit() const {
    return kind == EventKind::exited || kind == EventKind::ended || kind == EventKind::respawned;
  }
};

// Turns the lines that match the table in supervisors.cpp, or the user's `restart_pattern`, into events. It
// keeps no state about services. A line that imitates a supervisor under another identifier is ignored.
class SupervisorParser {
 public:
  using Visit = std::function<void(SupervisorEvent, std::string_view line)>;

  // Lines of a backlog that are older than `horizon` are skipped.
  SupervisorParser(const std::string& restart_pattern, Duration horizon);
  // Visits the table's events in the order of their lines, and then those of `restart_pattern`.
  void scan(const Block& block, const Visit& visit);

 private:
  struct Row {
    const Supervisor* supervisor;
    const MessagePattern* message;
    const RE2* identifier;
  };

  std::optional<SupervisorEvent> parse(int index, const Line& line, std::string_view& text);
  static bool is_authentic(const Row& row, const Line& line, const SupervisorEvent& event);

  std::deque<RE2> identifiers_;
  std::vector<Row> rows_;  // In the order of the scanner's patterns.
  Scanner scanner_;
  std::optional<Scanner> starts_;
  Duration horizon_;
};

}  // namespace barkonce::detect
