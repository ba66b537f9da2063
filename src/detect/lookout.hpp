#pragma once

#include <deque>

#include "line.hpp"
#include "scanner.hpp"
#include "supervisors.hpp"

namespace barkonce::detect {

// One line of a supervisor, understood.
struct Notice {
  const Supervisor* supervisor = nullptr;
  Act act = Act::remark;
  bool telling = false;
  std::string name;
  std::string label;
  std::string id;
  std::string worker;
  int times = 1;
  Duration span{};            // In which those times lie. It ends at `at`.
  std::optional<int> status;  // 128 + N for signal N.
  bool by_signal = false;
  bool user = false;   // A user's own service manager speaks.
  std::string origin;  // The host, and that user if known.
  std::string speaker;
  int pid = 0;
  std::string text;
  std::string source;
  Time at;
  std::uint64_t place = 0;  // Counts the bytes that the detector has read.
  bool backlog = false;

  // Of the nth of its restarts, from 1. They are taken to be evenly spread.
  Time time_of(int nth) const { return at - span * (times - nth) / times; }
  bool ends() const { return act == Act::exited || act == Act::ended || act == Act::respawned; }
};

// Finds supervisors' lines in blocks.
class Lookout {
 public:
  using Visit = std::function<void(Notice, std::string_view line)>;

  // Lines of a backlog that are older than `horizon` are passed over.
  Lookout(const std::string& restart_pattern, Duration horizon);
  void scan(const Block& block, const Visit& visit);

 private:
  struct Row {
    const Supervisor* supervisor;
    const Wording* wording;
    const RE2* speaker;
  };

  std::optional<Notice> understand(int index, const Line& line, std::string_view& text);
  static bool may_say(const Row& row, const Line& line, const Notice& notice);

  std::deque<RE2> speakers_;
  std::vector<Row> rows_;
  Scanner scanner_;
  std::optional<Scanner> starts_;
  Duration horizon_;
};

}  // namespace barkonce::detect
