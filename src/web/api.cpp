#include "api.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce::web {
namespace {

std::string json_of(std::string_view message) {
  std::string json;
  append_json(json, sanitized(message));
  return json;
}

std::string unescaped(std::string_view value) {
  std::string text;
  for (std::size_t i = 0; i < value.size(); ++i) {
    const bool escape = value[i] == '\\' && value.substr(i + 1, 1).find_first_of("n\"\\") == 0;
    text += !escape ? value[i] : value[++i] == 'n' ? '\n' : value[i];
  }
  return text;
}

// Also reads the escapes, such as \t, that Alertmanager's UTF-8 parser added.
std::string unquoted(const std::string& quoted) {
  const Json text = parse_json('"' + quoted + '"');
  return text.is_string() ? text_of(text) : unescaped(quoted);
}

Matcher read_filter(const std::string& filter) {
  static const RE2 form(R"re((?s)\s*(?:"((?:[^"\\]|\\.)+)"|([^\s{}!=~,\\"'`]+))\s*(=~|=|!=|!~)\s*)re"
                        R"re((?:"((?:[^"\\]|\\.)*)"|((?:[^"\\]|\\.?)*?))\s*)re");
  std::string quoted_name;
  std::string name;
  std::string sign;
  std::string quoted;
  std::string bare;
  if (!RE2::FullMatch(filter, form, &quoted_name, &name, &sign, &quoted, &bare))
    throw invalid(400, "bad matcher format: " + filter);
  // Where Alertmanager's two parsers both take a filter, the older one decides what it means.
  const bool classic = is_classic_name(name) || !bare.empty();
  Matcher matcher{name + unquoted(quoted_name), classic ? unescaped(quoted + bare) : unquoted(quoted),
                  sign.ends_with('~'), sign[0] == '='};
  compile(matcher);
  return matcher;
}

}  // namespace

HttpError malformed(int status, std::string_view message, int code) {
  return {json_response(
      status, fmt::format(R"({{"code":{},"message":{}}})", code != 0 ? code : status, json_of(message)))};
}

HttpError invalid(int status, std::string_view message) { return {json_response(status, json_of(message))}; }

// A browser sends JSON to another site only if CORS allows it, so this also prevents request forgery.
void expect_json(const HttpRequest& request) {
  const auto type = request.header("Content-Type");
  if (!same_ignoring_case(trim(type.substr(0, type.find(';'))), "application/json"))
    throw malformed(415,
                    fmt::format(R"(unsupported media type "{}": only application/json is allowed)", type));
}

std::optional<Time> read_time(std::string_view text, std::string_view field) {
  if (text.empty()) return std::nullopt;
  const auto time = parse_time(text);
  if (!time) throw malformed(400, fmt::format(R"({} must be an RFC 3339 time, not "{}")", field, text));
  return *time == std::chrono::sys_days{std::chrono::year{1} / 1 / 1} ? std::nullopt : time;
}

void compile(const Matcher& matcher) {
  if (!matcher.regex) return;
  matcher.compiled = std::make_shared<RE2>(matcher.value, RE2::Quiet);
  if (!matcher.compiled->ok())
    throw invalid(
        400, fmt::format("invalid regular expression for {}: {}", matcher.name, matcher.compiled->error()));
}

std::vector<Matcher> read_filters(const Fields& query, std::string_view name) {
  std::vector<Matcher> matchers;
  std::ranges::transform(query.all(name), std::back_inserter(matchers), read_filter);
  return matchers;
}

void append_json(std::string& json, const Labels& labels) {
  json += '{';
  for (const auto& [name, value] : labels) {
    if (json.back() != '{') json += ',';
    append_json(json, name);
    json += ':';
    append_json(json, value);
  }
  json += '}';
}

}  // namespace barkonce::web
