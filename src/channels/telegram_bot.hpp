#pragma once

#include "http.hpp"

namespace barkonce::channels {

// One bot and its chat. Sending, receiving and the dry run share it.
class TelegramBot {
 public:
  explicit TelegramBot(const config::Section& section);

  const std::string& token() const { return token_; }
  Request call(std::string_view method, const Json& parameters) const;
  static Outcome outcome_of(const Reply& reply, const Json& body);

  // The chat's id. A group gets a new one when it becomes a supergroup, which `checkpoint` records.
  std::string chat(const std::string& checkpoint) const;
  std::string migration_checkpoint(const std::string& new_chat) const;

 private:
  Request request_;
  Url api_;
  std::string token_;
  std::string chat_;
};

Json telegram_id(const std::string& id);  // A number, unless it is an @name.

// Checks that the bot can write in its chat. `bot` must outlive the result.
DryRun telegram_dry_run(const TelegramBot& bot);

// The callback data of a button is one of these, followed by the number of the incident.
constexpr std::string_view ack_button = "ack:";
constexpr std::string_view silence_button = "silence:";

// Null unless `buttons` is set.
std::unique_ptr<Inbox> read_telegram_inbox(const config::Section& section, const TelegramBot& bot);

}  // namespace barkonce::channels
