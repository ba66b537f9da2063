#pragma once

#include "barkonce/model/json.hpp"

// Like BARKONCE_STORED, but each argument is `(member, "key")`. Existing checkpoints hold the keys, so a key
// must never change.
#define BARKONCE_STORED_AS(Type, ...)                                                \
  [[maybe_unused]] inline void to_json(barkonce::Json& json, const Type& stored) {   \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(BARKONCE_WRITE_PAIR, __VA_ARGS__))      \
  }                                                                                  \
  [[maybe_unused]] inline void from_json(const barkonce::Json& json, Type& stored) { \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(BARKONCE_READ_PAIR, __VA_ARGS__))       \
  }
#define BARKONCE_WRITE_PAIR(pair) BARKONCE_WRITE_KEY pair
#define BARKONCE_READ_PAIR(pair) BARKONCE_READ_KEY pair
#define BARKONCE_WRITE_KEY(member, key) json[key] = stored.member;
#define BARKONCE_READ_KEY(member, key) \
  if (const auto found = json.find(key); found != json.end()) found->get_to(stored.member);
