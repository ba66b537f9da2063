#include "posted.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "api.hpp"
#include "barkonce/model/digest.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce::web {
namespace {

constexpr std::size_t longest_key = 1000;

// In a key, each piece between commas that holds `=` begins a label, and one that begins with `#` is a hash.
bool reads_back(const LabelViews& labels) {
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
  spell_key(shown, key);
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
  Labels safe;
  safe.reserve(labels.size());
  for (const auto& [name, value] : labels) {
    const auto label = masked_label(name, value);
    add_label(safe, label.first, label.second);
  }
  return safe;
}

}  // namespace

std::uint64_t fingerprint_of(const Labels& labels) {
  std::uint64_t hash = 14695981039346656037U;  // FNV-1a.
  const auto add = [&](unsigned char byte) { hash = (hash ^ byte) * 1099511628211U; };
  for (const auto& [name, value] : labels) {
    for (const auto text : {std::string_view(name), std::string_view(value)}) {
      std::ranges::for_each(text, add);
      add(0xFF);
    }
  }
  return hash;
}

std::uint64_t digest_of(const PostedAlert& alert) {
  const std::hash<std::string_view> hash;
  std::uint64_t digest = hash(alert.generator);
  for (const auto* pairs : {&alert.labels, &alert.annotations}) {
    for (const auto& [name, value] : *pairs) digest = (digest * 31 + hash(name)) * 31 + hash(value);
    digest = digest * 31 + 1;
  }
  return digest;
}

void spell_key(const LabelViews& labels, std::string& key) {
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
  spell_key(labels, identity.key);
  // One look at the key and the names tells whether any label needs masking.
  const bool clean = mask_secrets(identity.key) == identity.key &&
                     std::ranges::none_of(labels, sounds_secret, &LabelViews::value_type::first);
  identity.labels = clean ? Labels(labels.begin(), labels.end()) : masked(labels);
  const bool hidden = !clean && identity.labels != Labels(labels.begin(), labels.end());
  if (hidden || identity.key.size() > longest_key || !reads_back(labels) ||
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
  const LabelViews labels(identity.labels.begin(), identity.labels.end());
  Finding finding{.summary = first_of({"summary", "message", "description"}),
                  .headline = first_of({"headline"}),
                  .detail = first_of({"description"}),
                  .command = first_of({"command", "runbook_url"})};
  if (finding.summary.empty()) finding.summary = identity.key;
  if (finding.headline.empty()) {
    const auto name = value_of(labels, "alertname");
    const auto instance = value_of(labels, "instance");
    finding.headline = fmt::format("{} is firing{}{}", name.empty() ? "An alert" : name,
                                   instance.empty() ? "" : " for ", instance);
  }
  // A message shows the detail in place of the summary, and only barkonce writes one that can stand alone.
  if (finding.detail == finding.summary) finding.detail.clear();
  if (!finding.detail.empty() && !forwarded) finding.detail = finding.summary + " — " + finding.detail;
  if (const auto kind = named<CauseClass>(first_of({"cause_class"})); kind || !first_of({"cause"}).empty())
    finding.cause = {kind.value_or(CauseClass::unknown), first_of({"cause"})};
  finding.labels = std::move(identity.labels);
  return {.verdict = Verdict::failing,
          .finding = std::move(finding),
          .severity = severity_of(value_of(alert.labels, "severity"))};
}

Receipt Receipt::read(std::string_view extra) {
  std::int64_t starts = 0;
  const auto* members = std::from_chars(extra.begin(), extra.end(), starts).ptr;
  return {Time{Duration{starts}}, {members, extra.end()}};
}

std::string Receipt::write(const PostedAlert& alert, Time starts) {
  std::string extra;
  extra.reserve(400);
  extra.append(std::to_string(starts.time_since_epoch().count())).append(R"("annotations":)");
  append_json(extra, masked(alert.annotations));
  if (!alert.generator.empty()) append_json(extra += R"(,"generatorURL":)", mask_secrets(alert.generator));
  return extra;
}

}  // namespace barkonce::web
