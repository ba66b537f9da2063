#pragma once

#include "chat.hpp"
#include "service.hpp"

namespace barkonce {

// What the bots of Feishu and DingTalk have in common. Both report a failure inside an HTTP 200.
class GroupBot : public Channel {
 public:
  std::string credential() const final { return url_.text() + secret_.value_or(""); }
  SendResult classify(const Notification& notification, const Response& response) const final;

 protected:
  // The members of a reply that hold its code and its words.
  GroupBot(const config::Section& section, Url url, const char* code_member, const char* words_member);

  virtual Result meaning(double code, const std::string& words) const = 0;  // Of a code other than 0.
  std::string text_for(const Notification& notification) const;

  Request route_;
  Url url_;
  std::optional<std::string> secret_;

 private:
  ChatText text_;
  std::optional<std::string> keyword_;  // A bot may be set to drop every message without it.
  const char* code_member_;
  const char* words_member_;
};

}  // namespace barkonce
