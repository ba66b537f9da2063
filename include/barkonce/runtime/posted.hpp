#pragma once

#include "barkonce/engine/alert.hpp"

// An alert as Alertmanager knows it, and its translation into the engine's terms.
namespace barkonce {

using LabelViews = std::vector<Label>;  // Sorted by name, with each name once.

std::string_view value_of(const LabelViews& labels, std::string_view name);  // Empty if absent.

// One element of a POST to /api/v2/alerts. Its texts are valid UTF-8, and point into the request.
struct PostedAlert {
  LabelViews labels;  // None has an empty value.
  LabelViews annotations;
  std::optional<Time> starts;
  std::optional<Time> ends;
  std::string_view generator;
};

// The prefix for a key that a check or barkonce itself already uses.
constexpr std::string_view posted_prefix = "posted:";

std::uint64_t content_hash_of(const PostedAlert& alert);

// `ALERTNAME/label=value,...`. This is the key unless it is ambiguous, too long or not printable.
void format_key(const LabelViews& labels, std::string& key);

struct Identity {
  std::string key;  // Unique to the label set.
  Labels labels;    // Masked.
};
Identity identify(const LabelViews& labels);

Observation failure_of(const PostedAlert& alert, Identity identity, bool forwarded);
PostedFields fields_of(const PostedAlert& alert, Time starts);

// Secrets are masked in the name and the value. A name such as `password` marks its value as a secret.
std::pair<std::string, std::string> masked_label(std::string_view name, std::string_view value);

}  // namespace barkonce
