#pragma once

#include "alert_body.hpp"
#include "barkonce/engine/alerts.hpp"

// An alert as Alertmanager knows it, in the engine's terms.
namespace barkonce::web {

// Put before a name that a check or barkonce itself has already.
constexpr std::string_view posted_prefix = "posted:";

std::uint64_t fingerprint_of(const Labels& labels);  // Alertmanager's.
std::uint64_t digest_of(const PostedAlert& alert);   // Of all its texts.

// `ALERTNAME/label=value,...`. This is the key unless it is ambiguous, too long or unfit to show.
void spell_key(const LabelViews& labels, std::string& key);

struct Identity {
  std::string key;  // No two label sets have the same.
  Labels labels;    // Masked.
};
Identity identify(const LabelViews& labels);

Observation failure_of(const PostedAlert& alert, Identity identity, bool forwarded);

// What the engine keeps for the API, as the alert's `extra`.
struct Receipt {
  Time starts;
  std::string_view members;  // Its annotations and generator, as part of a JSON object.

  static Receipt read(std::string_view extra);
  static std::string write(const PostedAlert& alert, Time starts);
};

}  // namespace barkonce::web
