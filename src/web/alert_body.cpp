#include "alert_body.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>

#include "api.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce::web {
namespace {

namespace dom = simdjson::dom;

constexpr std::size_t most_labels = 128;  // And as many annotations.
constexpr std::size_t largest_alert = 64 << 10;
constexpr std::size_t most_alerts_per_post = 100'000;
constexpr std::size_t largest_buffered_body = 256 << 10;

std::string_view text_in(dom::element value, std::string_view field) {
  std::string_view text;
  if (!value.is_null() && value.get(text) != simdjson::SUCCESS)
    throw malformed(400, fmt::format(R"(the value of "{}" must be a string)", field));
  return text;
}

void read_labels(dom::element value, std::string_view field, LabelViews& labels) {
  dom::object object;
  if (value.is_null()) return;
  if (value.get(object) != simdjson::SUCCESS)
    throw malformed(400, fmt::format("{} must be an object", field));
  for (const auto [name, member] : object) {
    const auto text = text_in(member, name);
    if (labels.size() > most_labels) continue;  // One too many is enough to be refused.
    const auto place = std::ranges::lower_bound(labels, name, {}, &LabelViews::value_type::first);
    (place != labels.end() && place->first == name ? place : labels.emplace(place, name, ""))->second = text;
  }
}

void read_alert(dom::element value, std::size_t index, PostedAlert& alert) {
  alert.labels.clear();
  alert.annotations.clear();
  alert.starts = alert.ends = std::nullopt;
  alert.generator = {};
  dom::object object;
  if (value.get(object) != simdjson::SUCCESS)
    throw malformed(400, fmt::format("alert {} must be an object", index));
  bool labelled = false;
  for (const auto [name, member] : object) {
    // Go reads a field's name in any letter case.
    if (same_ignoring_case(name, "labels")) {
      labelled = !member.is_null();
      read_labels(member, name, alert.labels);
    } else if (same_ignoring_case(name, "annotations")) {
      read_labels(member, name, alert.annotations);
    } else if (same_ignoring_case(name, "startsAt")) {
      alert.starts = read_time(text_in(member, name), name);
    } else if (same_ignoring_case(name, "endsAt")) {
      alert.ends = read_time(text_in(member, name), name);
    } else if (same_ignoring_case(name, "generatorURL")) {
      alert.generator = text_in(member, name);
    }
  }
  if (!labelled) throw malformed(422, fmt::format("{}.labels in body is required", index), code_required);
  if (alert.labels.size() <= most_labels)
    std::erase_if(alert.labels, [](const auto& label) { return label.second.empty(); });
}

// Returns why the alert is invalid, or an empty text.
std::string problem_of(const PostedAlert& alert) {
  const auto& [labels, annotations, starts, ends, generator] = alert;
  if (labels.empty()) return "at least one label pair required";
  if (starts && ends && *ends < *starts) return "start time must be before end time";
  std::size_t size = generator.size();
  for (const auto& [pairs, what] : {std::pair{&labels, "label"}, std::pair{&annotations, "annotation"}}) {
    if (pairs->size() > most_labels)
      return fmt::format("an alert may have at most {} {}s", most_labels, what);
    for (const auto& [name, value] : *pairs) {
      if (name.empty()) return fmt::format(R"(invalid {} name "")", what);
      size += name.size() + value.size();
    }
  }
  return size > largest_alert ? fmt::format("an alert may hold at most {} bytes", largest_alert) : "";
}

}  // namespace

std::string remove_invalid(std::vector<PostedAlert>& alerts) {
  const auto is_invalid = [](const PostedAlert& alert) { return !problem_of(alert).empty(); };
  const auto first = std::ranges::find_if(alerts, is_invalid);
  if (first == alerts.end()) return {};
  const std::string name = sanitized(value_of(first->labels, "alertname"), 200);
  std::string problem = fmt::format("alert {}{}: {}", first - alerts.begin(),
                                    name.empty() ? "" : " (" + name + ")", problem_of(*first));
  std::erase_if(alerts, is_invalid);
  return problem;
}

struct AlertReader::Buffers {
  dom::parser parser;
  std::vector<PostedAlert> alerts;
};

AlertReader::AlertReader() : buffers_(std::make_unique<Buffers>()) {}
AlertReader::~AlertReader() = default;

void AlertReader::read(std::string_view body, const std::function<void(std::vector<PostedAlert>&)>& consume) {
  Buffers temporary;  // A large body gets its own buffers, so that their memory is freed afterwards.
  auto& [parser, alerts] = body.size() > largest_buffered_body ? temporary : *buffers_;
  if (body.starts_with("\xEF\xBB\xBF")) body.remove_prefix(3);
  if (body.empty()) throw malformed(422, "alerts in body is required", code_required);
  auto document = parser.parse(body.data(), body.size());
  // A stray byte in a quoted log line must not cost the alert.
  if (document.error() == simdjson::UTF8_ERROR) document = parser.parse(valid_utf8(body));
  if (document.error() != simdjson::SUCCESS)
    throw malformed(400, fmt::format("the body is not JSON: {}", simdjson::error_message(document.error())));

  dom::array array;
  if (document.get(array) != simdjson::SUCCESS) throw malformed(400, "the body must be an array of alerts");
  if (array.size() > most_alerts_per_post)
    throw malformed(413, fmt::format("a post may hold at most {} alerts", most_alerts_per_post));
  alerts.resize(array.size());
  std::size_t index = 0;
  for (const dom::element element : array) {
    read_alert(element, index, alerts[index]);
    ++index;
  }
  consume(alerts);
}

}  // namespace barkonce::web
