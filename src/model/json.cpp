#include "barkonce/model/json.hpp"

namespace barkonce {

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json parse_json(std::string_view text) {
  constexpr int deepest = 64;
  struct TooDeep {};
  const auto limit = [](int depth, Json::parse_event_t, Json&) {
    return depth <= deepest ? true : throw TooDeep{};
  };
  try {
    Json value = Json::parse(text, limit, false);
    return value.is_discarded() ? Json() : std::move(value);
  } catch (const TooDeep&) {
    return {};
  }
}

const Json& member(const Json& object, std::string_view key) {
  static const Json none;
  const auto found = object.find(std::string(key));
  return found == object.end() ? none : *found;
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_number() ? value.dump() : "";
}

std::optional<double> number_of(const Json& value) {
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

}  // namespace barkonce
