// /api/v2/silences and /api/v2/silence/ID.
#include <fmt/format.h>
#include <re2/re2.h>

#include "api.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "handlers.hpp"

namespace barkonce::web {
namespace {

constexpr std::size_t largest_silence = 64 << 10;
constexpr std::string_view glob_label = "barkonce_glob";  // In the API, a silence's glob is this label.

std::vector<Matcher> matchers_of(const Silence& silence) {
  if (silence.glob.empty()) return silence.matchers;
  return {{std::string(glob_label), silence.glob}};
}

bool same_matcher(const Matcher& a, const Matcher& b) {
  return std::tie(a.name, a.value, a.regex, a.equal) == std::tie(b.name, b.value, b.regex, b.equal);
}

std::string_view state_of(const Silence& silence, Time now) {
  return silence.ends <= now ? "expired" : silence.active(now) ? "active" : "pending";
}

Json silence_json(const Silence& silence, Time now) {
  Json matchers = Json::array();
  for (const Matcher& each : matchers_of(silence))
    matchers.push_back(
        {{"name", each.name}, {"value", each.value}, {"isRegex", each.regex}, {"isEqual", each.equal}});
  Json annotations = Json::object();
  for (const auto& [name, value] : silence.annotations) annotations[name] = value;
  return {{"id", silence.id},
          {"status", {{"state", state_of(silence, now)}}},
          {"updatedAt", rfc3339(silence.updated)},
          {"comment", silence.comment},
          {"createdBy", silence.who},
          {"startsAt", rfc3339(silence.starts)},
          {"endsAt", rfc3339(silence.ends)},
          {"annotations", std::move(annotations)},
          {"matchers", std::move(matchers)}};
}

// Active ones by their end, then pending ones by their start, then those that expired last.
std::pair<int, Duration> sort_key(const Silence& silence, Time now) {
  if (silence.ends <= now) return {2, now - silence.ends};
  return silence.active(now) ? std::pair(0, silence.ends - now) : std::pair(1, silence.starts - now);
}

const Json& field(const Json& object, const char* name, Json::value_t type, bool required = true) {
  const Json& value = member(object, name);
  if (value.is_null() && required)
    throw malformed(422, fmt::format("{} in body is required", name), code_required);
  if (!value.is_null() && value.type() != type)
    throw malformed(400, fmt::format("{} must be of type {}", name, Json(type).type_name()));
  return value;
}

std::string text_field(const Json& object, const char* name, bool required = true) {
  return text_of(field(object, name, Json::value_t::string, required));
}

Matcher read_matcher(const Json& json) {
  Matcher matcher{text_field(json, "name"), text_field(json, "value"),
                  field(json, "isRegex", Json::value_t::boolean) == true,
                  field(json, "isEqual", Json::value_t::boolean, false) != false};
  if (matcher.name.empty()) throw invalid(400, R"(invalid label name "")");
  // Labels are stored masked, so that is how they are matched.
  auto [name, value] = masked_label(matcher.name, matcher.value);
  matcher.name = std::move(name);
  if (!matcher.regex) matcher.value = std::move(value);
  if (matcher.regex && mask_secrets(matcher.value) != matcher.value)
    throw invalid(400, fmt::format("the regular expression for {} seems to hold a secret", matcher.name));
  compile(matcher);
  return matcher;
}

Labels read_annotations(const Json& silence) {
  Labels annotations;
  const Json& given = field(silence, "annotations", Json::value_t::object, false);
  for (const auto& each : given.items()) {
    if (!each.value().is_string()) throw malformed(400, "an annotation must be of type string");
    const auto [name, value] = masked_label(each.key(), text_of(each.value()));
    annotations.add(name, value);
  }
  return annotations;
}

Silence read_silence(const HttpRequest& request, Time now) {
  expect_json(request);
  if (request.body.size() > largest_silence)
    throw malformed(413, fmt::format("a silence may hold at most {} bytes", largest_silence));
  const Json json = parse_json(request.body);
  if (!json.is_object()) throw malformed(400, "the body must be a JSON object");
  const auto time = [&](const char* name) {
    return read_time(text_field(json, name), name).value_or(Time{});
  };
  Silence silence{.id = text_field(json, "id", false),
                  .starts = time("startsAt"),
                  .ends = time("endsAt"),
                  .who = sanitized(text_field(json, "createdBy"), 200),
                  .comment = sanitized(text_field(json, "comment"), 4000),
                  .annotations = read_annotations(json)};
  for (const Json& each : field(json, "matchers", Json::value_t::array))
    silence.matchers.push_back(read_matcher(each));

  if (silence.matchers.empty()) throw malformed(422, "matchers in body should have at least 1 items", 612);
  if (silence.ends <= silence.starts)
    throw invalid(400, "Failed to create silence: start time must be before end time");
  if (silence.ends <= now) throw invalid(400, "Failed to create silence: end time can't be in the past");
  // Alertmanager lets `!=` pass here, whatever it matches.
  if (std::ranges::all_of(silence.matchers,
                          [](const Matcher& each) { return each.equal && each.matches(""); }))
    throw invalid(400, "silence invalid: at least one matcher must not match the empty string");
  if (const Matcher& only = silence.matchers.front();
      silence.matchers.size() == 1 && same_matcher(only, {std::string(glob_label), only.value})) {
    silence.glob = only.value;
    silence.matchers.clear();
  }
  return silence;
}

const Silence* silence_in_path(const Context& context) {
  static const RE2 uuid("[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}");
  const std::string id = lower(context.rest);
  if (!RE2::FullMatch(id, uuid))
    throw malformed(422, fmt::format(R"(silenceID in path must be of type uuid: "{}")", id), code_bad_format);
  return context.runtime.engine().silences().find(id);
}

// A silence keeps its id unless the change would rewrite what it has already done.
bool can_update(const Silence& old, const Silence& updated, Time now) {
  using std::chrono::floor;
  using std::chrono::seconds;
  if (old.ends <= now || !std::ranges::equal(matchers_of(old), matchers_of(updated), same_matcher))
    return false;
  return old.active(now) ? floor<seconds>(old.starts) == floor<seconds>(updated.starts)
                         : updated.starts >= now;
}

}  // namespace

void get_silences(const Context& context) {
  const auto filters = read_filters(Fields(context.request.query));
  const Time now = context.runtime.now();
  std::vector<const Silence*> found;
  for (const auto& [id, silence] : context.runtime.engine().silences().by_id()) {
    const auto has = [matchers = matchers_of(silence)](const Matcher& filter) {
      return std::ranges::any_of(matchers, [&](const Matcher& each) { return same_matcher(each, filter); });
    };
    if (std::ranges::all_of(filters, has)) found.push_back(&silence);
  }
  std::ranges::sort(found, {}, [&](const Silence* each) { return sort_key(*each, now); });
  std::string json;
  for (const Silence* silence : found) json += (json.empty() ? "" : ",") + dump(silence_json(*silence, now));
  context.respond(json_response(200, "[" + json + "]"));
}

void post_silence(const Context& context) {
  const Time now = context.runtime.now();
  control::PutSilence put{read_silence(context.request, now)};
  Silence& silence = put.silence;
  const Silence* old = context.runtime.engine().silences().find(silence.id);
  if (old == nullptr && !silence.id.empty()) throw invalid(404, "silence not found");
  if (old == nullptr || !can_update(*old, silence, now)) {
    put.replaces = std::exchange(silence.id, new_silence_id());
    silence.starts = std::max(silence.starts, now);
  }
  context.execute(put, json_response(200, dump({{"silenceID", silence.id}})));
}

void get_silence(const Context& context) {
  const Silence* silence = silence_in_path(context);
  if (silence == nullptr) throw HttpError{{.status = 404}};
  context.respond(json_response(200, dump(silence_json(*silence, context.runtime.now()))));
}

void delete_silence(const Context& context) {
  const Time now = context.runtime.now();
  const Silence* silence = silence_in_path(context);
  if (silence == nullptr) throw invalid(404, "silence not found");
  silence->ends > now ? context.execute(control::EndSilence{silence->id}, {}) : context.respond({});
}

}  // namespace barkonce::web
