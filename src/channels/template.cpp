#include "template.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "chat.hpp"

namespace barkonce::channels {
namespace {

constexpr std::string_view label_prefix = "labels.";

void check_placeholder(const config::Section& section, const std::string& placeholder) {
  std::vector<std::string> known;
  for (const auto& [name, value] : fields_of({}, {})) known.push_back(name);
  if (placeholder.starts_with(label_prefix) || std::ranges::count(known, placeholder) > 0) return;
  section.error("template", fmt::format("has the unknown placeholder {{{}}}; did you mean {{{}}}?",
                                        placeholder, *nearest(placeholder, known)));
}

}  // namespace

Pairs fields_of(const Event& event, Time now) {
  const auto cause = event.finding->cause.value_or(Cause{});
  const auto lines = describe_event(event, now);
  return {{"id", event.id},
          {"type", std::string(name_of(event.type))},
          {"alert", event.alert},
          {"check", std::string(event.check())},
          {"instance", std::string(event.instance())},
          {"host", event.host},
          {"severity", std::string(name_of(event.severity))},
          {"flapping", event.flapping ? "true" : "false"},
          {"summary", event.finding->summary},
          {"cause", cause.line},
          {"cause_class", std::string(name_of(cause.kind))},
          {"command", event.finding->command},
          {"note", event.note},
          {"since", rfc3339(event.since)},
          {"at", rfc3339(event.at)},
          {"title", lines.front().text},
          {"text", join_lines(lines, as_plain_text)}};
}

std::optional<Template> Template::read(const config::Section& section) {
  const auto text = section.expanded("template");
  if (!text) return std::nullopt;
  if (trim(*text).empty() && section.complete()) section.error("template", "must not be empty");
  // Other tools double the braces, so that form is accepted too. JSON's own braces match neither.
  static const RE2 next(R"((?s)(.*?)(?:\{\{ *([\w.-]+) *\}\}|\{ *([A-Za-z_][\w.-]*) *\}))");
  Template parsed;
  re2::StringPiece rest(*text);
  for (std::string literal, doubled, single; RE2::Consume(&rest, next, &literal, &doubled, &single);) {
    parsed.pieces_.push_back({literal, doubled + single});
    check_placeholder(section, parsed.pieces_.back().placeholder);
  }
  parsed.pieces_.push_back({std::string(rest)});
  return parsed;
}

std::string Template::fill(const Event& event, Time now, Escape escape) const {
  auto fields = fields_of(event, now);
  for (const auto& [name, value] : event.finding->labels)
    fields.emplace_back(std::string(label_prefix).append(name), value);
  std::string text;
  for (const auto& [literal, placeholder] : pieces_) {
    text += literal;
    const auto field = std::ranges::find(fields, placeholder, &Pairs::value_type::first);
    if (field != fields.end()) text += escape(field->second);
  }
  return text;
}

}  // namespace barkonce::channels
