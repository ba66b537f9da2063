#pragma once

#include <map>

#include "barkonce/detect/detector.hpp"
#include "barkonce/logs/recording.hpp"
#include "barkonce/model/event.hpp"

namespace barkonce::cli {

// What became of one alert over a whole recording.
struct ReplayedAlert {
  struct ListedEvent {
    Time at;
    EventType type;
    bool flapping;
    bool sent;
    std::optional<SuppressionKind> suppressed_by;
  };

  bool loop = false;  // Of a `crashloop` check.
  Tally tally;
  Finding finding;  // Of its last failure.
  std::int64_t messages = 0;
  std::int64_t events = 0;
  std::vector<ListedEvent> listed_events;      // The first few events, and the last.
  std::vector<std::pair<Time, Time>> failing;  // Short gaps are closed when there are too many.
  bool recovered = false;
};

struct ReplayResult {
  logs::RecordingSummary recording;
  std::map<std::string, ReplayedAlert> alerts;
  std::vector<std::string> warnings;  // Reasons why the replay may have missed something.
  bool loops_only = true;

  std::int64_t messages() const;
};

void print_replay(const ReplayResult& replayed);
void print_replay_json(const ReplayResult& replayed);

// Draws on standard error, if that is a terminal and the work takes more than 200 ms.
class ProgressBar {
 public:
  ~ProgressBar();
  void show(std::uint64_t done, std::uint64_t total);

 private:
  std::optional<Duration> next_;
  bool drawn_ = false;
};

}  // namespace barkonce::cli
