#include "barkonce/runtime/posted.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/crypto.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

constexpr std::size_t longest_key = 1000;

// In a key, each piece between commas that holds `=` begins a label, and one that begins with `#` is a hash.
bool is_unambiguous(const LabelViews& labels) {
  const auto name = value_of(labels, "alertname");
  if (name.empty() || name.find('/') != std::string_view::npos || name.starts_with(posted_prefix))
    return false;
  return std::ranges::all_of(labels, [](const auto& label) {
    return label.first.find_first_of(",=#") == std::string_view::npos &&
           label.second.find_first_of("=#", label.second.find(',')) == std::string_view::npos;
  });
}

std::string hashed_key(const LabelViews& labels, const Labels& masked) {
  std::string whole;
  for (const auto& [name, value] : labels) whole.append(name).append("\xff").append(value).append("\xff");
  LabelViews shown(masked.begin(), masked.end());
  const auto name = replace_all(printable(value_of(shown, "alertname")), "/", "_");
  std::erase_if(shown, [](const auto& label) { return label.first == "alertname"; });
  std::string key;
  format_key(shown, key);
  return fmt::format("{}{}#{}", name.empty() ? "alert" : cut_bytes(name, 200),
                     key.empty() ? "/" : cut_bytes(printable(key), longest_key - 300) + ",",
                     hex(sha256(whole).substr(0, 16)));
}

std::optional<Severity> severity_of(std::string_view label) {
  const std::string word = lower(label);
  if (word == "warn") return Severity::warning;
  if (word == "none" || word == "informational") return Severity::info;
  return named<Severity>(word);
}

Labels masked(const LabelViews& labels) {
  std::vector<std::pair<std::string, std::string>> pairs;
  pairs.reserve(labels.size());
  for (const auto& [name, value] : labels) pairs.push_back(masked_label(name, value));
  Labels safe;
  safe.add_all(pairs);
  return safe;
}

}  // namespace

std::string_view value_of(const LabelViews& labels, std::string_view name) {
  const auto found = std::ranges::find(labels, name, &LabelViews::value_type::first);
  return found == labels.end() ? std::string_view() : found->second;
}

std::pair<std::string, std::string> masked_label(std::string_view name, std::string_view value) {
  // Under the label `secret`, Kubernetes puts only the name of a secret.
  return {mask_secrets(name), name == "secret" ? mask_secrets(value) : masked_value(name, value)};
}

std::uint64_t content_hash_of(const PostedAlert& alert) {
  const std::hash<std::string_view> hash;
  std::uint64_t digest = hash(alert.generator);
  for (const auto* pairs : {&alert.labels, &alert.annotations}) {
    for (const auto& [name, value] : *pairs) digest = (digest * 31 + hash(name)) * 31 + hash(value);
    digest = digest * 31 + 1;
  }
  return digest;
}

void format_key(const LabelViews& labels, std::string& key) {
  key = value_of(labels, "alertname");
  char separator = '/';
  for (const auto& [name, value] : labels) {
    if (name == "alertname") continue;
    key += std::exchange(separator, ',');
    (key.append(name) += '=').append(value);
  }
}

Identity identify(const LabelViews& labels) {
  Identity identity;
  format_key(labels, identity.key);
  // One scan of the key and the names shows whether any label needs masking.
  const bool clean = mask_secrets(identity.key) == identity.key &&
                     std::ranges::none_of(labels, is_secret_name, &LabelViews::value_type::first);
  identity.labels.add_all(labels);
  bool hidden = false;
  if (!clean) {
    Labels safe = masked(labels);
    hidden = safe != identity.labels;
    identity.labels = std::move(safe);
  }
  if (hidden || identity.key.size() > longest_key || !is_unambiguous(labels) ||
      printable(identity.key) != identity.key)
    identity.key = hashed_key(labels, identity.labels);
  return identity;
}

Observation failure_of(const PostedAlert& alert, Identity identity, bool forwarded) {
  const auto first_of = [&](std::initializer_list<std::string_view> names) {
    for (const auto name : names) {
      if (const auto text = value_of(alert.annotations, name); !text.empty()) return std::string(text);
    }
    return std::string();
  };
  Finding finding{.summary = first_of({"summary", "message", "description"}),
                  .headline = first_of({"headline"}),
                  .detail = first_of({"description"}),
                  .command = first_of({"command", "runbook_url"})};
  if (finding.summary.empty()) finding.summary = identity.key;
  if (finding.headline.empty()) {
    const auto name = identity.labels.get("alertname");
    const auto instance = identity.labels.get("instance");
    finding.headline = fmt::format("{} is firing{}{}", name.empty() ? "An alert" : name,
                                   instance.empty() ? "" : " for ", instance);
  }
  // A message shows the detail in place of the summary, and only a forwarded detail is complete alone.
  if (finding.detail == finding.summary) finding.detail.clear();
  if (!finding.detail.empty() && !forwarded) finding.detail = finding.summary + " — " + finding.detail;
  if (const auto kind = named<CauseClass>(first_of({"cause_class"})); kind || !first_of({"cause"}).empty())
    finding.cause = {kind.value_or(CauseClass::unknown), first_of({"cause"})};
  finding.labels = std::move(identity.labels);
  return {.verdict = Verdict::failing,
          .finding = std::move(finding),
          .severity = severity_of(value_of(alert.labels, "severity"))};
}

PostedFields fields_of(const PostedAlert& alert, Time starts) {
  return {starts, masked(alert.annotations), mask_secrets(alert.generator)};
}

}  // namespace barkonce
