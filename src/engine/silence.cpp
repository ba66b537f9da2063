#include "barkonce/engine/silence.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "barkonce/model/crypto.hpp"
#include "barkonce/model/json_text.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {

bool Matcher::matches(std::string_view label) const {
  if (regex && !compiled) compiled = std::make_shared<RE2>(value, RE2::Quiet);
  return (regex ? RE2::FullMatch(label, *compiled) : label == value) == equal;
}

bool is_classic_name(std::string_view name) {
  static const RE2 classic(R"([a-zA-Z_]\w*)");
  return RE2::FullMatch(name, classic);
}

bool all_match(const std::vector<Matcher>& matchers, const Labels& labels) {
  return std::ranges::all_of(matchers,
                             [&](const Matcher& each) { return each.matches(labels.get(each.name)); });
}

bool Silence::covers(const std::string& key, const Labels& labels) const {
  return glob.empty() ? all_match(matchers, labels) : glob_match(glob, key);
}

std::string Silence::subject() const {
  if (!glob.empty()) return glob;
  std::string text = "{";
  for (const Matcher& each : matchers) {
    if (text.size() > 1) text += ',';
    is_classic_name(each.name) ? void(text += each.name) : append_json(text, each.name);
    append_json(text += each.regex ? (each.equal ? "=~" : "!~") : (each.equal ? "=" : "!="), each.value);
  }
  return text + '}';
}

std::string new_silence_id() {
  return fmt::format("{}-{}-4{:.3}-a{:.3}-{}", random_hex(4), random_hex(2), random_hex(2), random_hex(2),
                     random_hex(6));
}

bool Maintenance::covers(const Alert& alert) const {
  return std::ranges::any_of(alerts, [&](const std::string& glob) { return glob_match(glob, alert.key); });
}

Maintenance::Span Maintenance::next(Time now) const {
  namespace chrono = std::chrono;
  for (auto day = chrono::floor<chrono::days>(zone.local(now)) - chrono::days{1};; ++day) {
    if (!days[chrono::weekday{day}.c_encoding()]) continue;
    const Time ends = zone.latest(day + to + (to > from ? 0h : 24h));
    if (now < ends) return {zone.earliest(day + from), ends};
  }
}

}  // namespace barkonce
