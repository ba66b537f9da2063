#pragma once

#include "barkonce/engine/rules.hpp"

namespace barkonce {

enum class Source : std::uint8_t {
  polled,    // By a check.
  reported,  // By `report`, `wrap` or barkonce itself. The latest report is valid until the next.
  posted,    // By the HTTP API. The alert turns ok at its deadline.
  expected,  // Another host's heartbeat. The alert turns failing at its deadline.
};
constexpr auto spellings(Source) { return std::array{"polled", "reported", "posted", "expected"}; }

// What the restart breaker has done to a service in this firing.
struct ServiceStop {
  enum class Phase : std::uint8_t { none, stopping, stopped, resuming, resumed, done };
  Phase phase = Phase::none;
  int resumes = 0;
  Time at;  // When the phase began.

  bool keeps_service_down() const { return phase >= Phase::stopping && phase <= Phase::resuming; }
};
constexpr auto spellings(ServiceStop::Phase) {
  return std::array{"none", "stopping", "stopped", "resuming", "resumed", "done"};
}

// The fields of a posted alert that only the Alertmanager API returns.
struct PostedFields {
  Time starts_at;
  Labels annotations;
  std::string generator_url;
  bool operator==(const PostedFields&) const = default;
};

struct Alert {
  std::int64_t id = 0;  // Its row in the store.
  std::string key;
  AlertState state;
  ServiceStop stop;
  Shared<Finding> finding;  // Of the latest failure while the alert is open, else of the latest observation.
  std::string check_error;  // Why the verdict is unknown.
  std::optional<PostedFields> posted;
  Time since;  // When `status` last changed.
  Time observed_at;
  std::optional<Time> deadline;
  std::int64_t firing_id = 0;      // Of its latest firing; 0 if it has never been ON.
  std::int64_t observations = 0;   // How many failures were observed since its last event.
  std::uint64_t content_hash = 0;  // Of the latest push, by which a repeat is recognised. Not stored.
  Source source = Source::polled;
  bool awaits_parent = false;  // See `Gate`. Not stored.

  std::string_view check() const { return check_of(key); }
  std::string_view instance() const { return instance_of(key); }
  std::string_view status() const;   // ok, pending, firing or unknown.
  std::string evaluated_by() const;  // The check whose run updates this alert.
  Labels labels() const;             // The labels that a silence is matched against.
};

// What `report` and `wrap` accept as a key.
constexpr std::size_t longest_report_name = 1000;
bool is_report_name(std::string_view name);

// The keys of barkonce's alerts about itself.
namespace own {
constexpr std::string_view check = "barkonce";
constexpr std::string_view failed_check = "barkonce/check:";
constexpr std::string_view gap = "barkonce/gap:";
constexpr std::string_view failed_channel = "barkonce/channel:";
constexpr std::string_view failed_buttons = "barkonce/buttons:";
constexpr std::string_view silent_host = "barkonce/host:";
constexpr std::string_view configuration = "barkonce/config";
constexpr std::string_view resources = "barkonce/resources";
constexpr std::string_view limit = "barkonce/limit";
constexpr std::string_view local_users = "barkonce/users";
constexpr std::string_view listener = "barkonce/listen";
constexpr std::string_view store = "barkonce/store";
}  // namespace own

}  // namespace barkonce
