#pragma once

#include "service.hpp"

namespace barkonce {

// One bot and its chat: what sending and receiving share.
class TelegramBot {
 public:
  explicit TelegramBot(const config::Section& section);

  const std::string& token() const { return token_; }
  Request call(std::string_view method, const Json& parameters) const;
  static Outcome outcome_of(const Reply& reply, const Json& body);

  // The chat's id. A group gets a new one when it becomes a supergroup, which `checkpoint` records.
  std::string chat(const std::string& checkpoint) const;
  std::string memory_of_move(const std::string& new_chat) const;

 private:
  Request route_;
  Url api_;
  std::string token_;
  std::string chat_;
};

Json telegram_id(const std::string& id);  // A number, unless it is an @name.

// Whether the bot can write in its chat. `bot` must outlive it.
DryRun telegram_trial(const TelegramBot& bot);

// What the buttons under a message send back, before the number of its incident.
constexpr std::string_view ack_button = "ack:";
constexpr std::string_view silence_button = "silence:";

// Null unless `buttons` is set.
std::unique_ptr<Inbox> read_telegram_inbox(const config::Section& section, const TelegramBot& bot);

}  // namespace barkonce
