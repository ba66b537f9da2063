#pragma once

// For source files only: the JSON library is slow to compile.
#include <nlohmann/json.hpp>

#include "barkonce/model/labels.hpp"
#include "barkonce/model/names.hpp"
#include "barkonce/model/time.hpp"

namespace barkonce {

using Json = nlohmann::ordered_json;

std::string dump(const Json& value);     // One line. Invalid UTF-8 is replaced.
Json parse_json(std::string_view text);  // Null if it is not JSON, or nests deeper than 64.

// Lenient readers for outside documents: a missing or mistyped member is null, empty or unset.
const Json& member(const Json& object, std::string_view key);
std::string text_of(const Json& value);  // A string as it is, a number in digits.
std::optional<double> number_of(const Json& value);

}  // namespace barkonce

namespace nlohmann {

// Stored documents hold times as milliseconds, enums by name, labels as pairs and unset values as null.
template <>
struct adl_serializer<barkonce::Duration> {
  static void to_json(barkonce::Json& json, barkonce::Duration value) { json = value.count(); }
  static void from_json(const barkonce::Json& json, barkonce::Duration& value) {
    value = barkonce::Duration{json.get<std::int64_t>()};
  }
};

template <>
struct adl_serializer<barkonce::Time> {
  static void to_json(barkonce::Json& json, barkonce::Time value) { json = value.time_since_epoch(); }
  static void from_json(const barkonce::Json& json, barkonce::Time& value) {
    value = barkonce::Time{json.get<barkonce::Duration>()};
  }
};

template <>
struct adl_serializer<barkonce::Labels> {
  static void to_json(barkonce::Json& json, const barkonce::Labels& labels) {
    json = std::vector<barkonce::Label>(labels.begin(), labels.end());
  }
  static void from_json(const barkonce::Json& json, barkonce::Labels& labels) {
    labels.add_all(json.get<std::vector<std::pair<std::string, std::string>>>());
  }
};

template <class Enum>
struct adl_serializer<Enum, std::void_t<decltype(spellings(std::declval<Enum>()))>> {
  static void to_json(barkonce::Json& json, Enum value) { json = barkonce::name_of(value); }
  static void from_json(const barkonce::Json& json, Enum& value) {
    value = barkonce::named<Enum>(json.get_ref<const std::string&>()).value();
  }
};

template <class T>
struct adl_serializer<std::optional<T>> {
  static void to_json(barkonce::Json& json, const std::optional<T>& value) {
    json = value ? barkonce::Json(*value) : barkonce::Json();
  }
  static void from_json(const barkonce::Json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional<T>(json.get<T>());
  }
};

}  // namespace nlohmann

// Stores a struct member by member, under the members' names. A member that a document lacks keeps its
// default.
#define BARKONCE_STORED(Type, ...) \
  BARKONCE_SERIALIZERS(Type, BARKONCE_WRITE_MEMBER, BARKONCE_READ_MEMBER, __VA_ARGS__)

// The same, but each argument is `(member, "key")`, so that a member can be renamed while stored documents
// keep its key.
#define BARKONCE_STORED_AS(Type, ...) \
  BARKONCE_SERIALIZERS(Type, BARKONCE_WRITE_PAIR, BARKONCE_READ_PAIR, __VA_ARGS__)

#define BARKONCE_SERIALIZERS(Type, write, read, ...)                                 \
  [[maybe_unused]] inline void to_json(barkonce::Json& json, const Type& stored) {   \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(write, __VA_ARGS__))                    \
  }                                                                                  \
  [[maybe_unused]] inline void from_json(const barkonce::Json& json, Type& stored) { \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(read, __VA_ARGS__))                     \
  }
#define BARKONCE_WRITE_MEMBER(member) BARKONCE_WRITE_KEY(member, #member)
#define BARKONCE_READ_MEMBER(member) BARKONCE_READ_KEY(member, #member)
#define BARKONCE_WRITE_PAIR(pair) BARKONCE_WRITE_KEY pair
#define BARKONCE_READ_PAIR(pair) BARKONCE_READ_KEY pair
#define BARKONCE_WRITE_KEY(member, key) json[key] = stored.member;
#define BARKONCE_READ_KEY(member, key) \
  if (const auto found = json.find(key); found != json.end()) found->get_to(stored.member);
