#pragma once

#include <bitset>
#include <memory>

#include "barkonce/engine/alert.hpp"
#include "barkonce/model/zone.hpp"

namespace re2 {
class RE2;
}

// The periods in which people asked for no notifications.
namespace barkonce {

// A condition on one label, as Alertmanager has them.
struct Matcher {
  std::string name;
  std::string value;
  bool regex = false;  // Anchored at both ends.
  bool equal = true;
  mutable std::shared_ptr<const re2::RE2> compiled;

  bool matches(std::string_view label) const;
};

bool is_classic_name(std::string_view name);  // Fit for an Alertmanager before 0.27, and without quotes.
bool all_match(const std::vector<Matcher>& matchers, const Labels& labels);

struct Silence {
  std::string id;
  std::string glob;  // On the alert's key; empty if there are matchers.
  std::vector<Matcher> matchers;
  Time starts;
  Time ends;
  Time updated;
  std::string who;
  std::string comment;
  Labels annotations;

  bool covers(const Alert& alert) const {
    return covers(alert.key, glob.empty() ? alert.labels() : Labels{});
  }
  bool covers(const std::string& key, const Labels& labels) const;
  std::string subject() const;  // Its glob, or its matchers as Alertmanager writes them.
  bool active(Time now) const { return starts <= now && now < ends; }
  void shift(Duration step) {
    for (Time* stamp : {&starts, &ends, &updated}) *stamp += step;
  }
};

std::string new_silence_id();  // A UUID, which is what Alertmanager's clients expect.

struct Maintenance {
  struct Span {
    Time starts;
    Time ends;
  };

  std::string name;
  std::vector<std::string> alerts;
  std::bitset<7> days;  // On which it begins; Sunday is 0.
  Duration from{};
  Duration to{};  // On the next day, unless it is later than `from`.
  Zone zone;

  bool covers(const Alert& alert) const;
  Span next(Time now) const;  // The window that is open now, or else the next window.
};

}  // namespace barkonce
