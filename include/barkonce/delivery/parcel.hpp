#pragma once

#include "barkonce/model/event.hpp"
#include "barkonce/retry/outcome.hpp"

namespace barkonce {

struct Attempt {
  std::string channel;
  Time at;
  std::optional<Result> result;  // Unset for a job whose failure was not recognised.
  int status = 0;
  std::string error;
};

enum class Fate : std::uint8_t {
  waiting,
  sending,  // Stored only for `at_most_once`, which must know what a crash cut off.
  delivered,
  superseded,  // A rule made it needless; the remark says which.
  dead,
  dropped,  // A dead letter that a person gave up.
};
constexpr auto spellings(Fate) {
  return std::array{"waiting", "sending", "delivered", "superseded", "dead", "dropped"};
}

// One event's way to one channel, or to that channel's fallbacks.
struct Parcel {
  std::int64_t event = 0;  // Its sequence.
  std::string route;       // The channel that it is addressed to.
  Fate fate = Fate::waiting;
  bool direct = false;    // No fallback will do.
  bool edit = false;      // A recovery that only changes the first message.
  bool standing = false;  // Dead, but its alert is ON and has reached no one: it goes when a channel works.
  bool revived = false;   // It has had that second chance after a refusal.
  Time queued_at;
  std::vector<Attempt> attempts;
  int forgiven = 0;  // How many of the attempts came before it was last retried.
  std::string remark;

  int tries(const std::string& on) const;  // Transient failures on a channel, since it was last retried.
  bool live() const { return fate <= Fate::sending || standing; }
  const std::string& channel() const { return attempts.empty() ? route : attempts.back().channel; }
};

// An event with all its parcels.
struct Consignment {
  Event event;
  std::vector<Parcel> parcels;
};

// The channels that have heard of an incident, each with what names its message.
using Receipts = std::vector<std::pair<std::string, std::string>>;

struct Audience {
  Receipts receipts;
  bool over = false;
};

}  // namespace barkonce
