#include "group_bot.hpp"

#include <fmt/format.h>

#include "barkonce/model/text.hpp"

namespace barkonce {

GroupBot::GroupBot(const config::Section& section, Url url, const char* code_member, const char* words_member)
    : route_(config::read_route(section)),
      url_(std::move(url)),
      secret_(section.secret("secret")),
      text_(section),
      keyword_(section.expanded("keyword")),
      code_member_(code_member),
      words_member_(words_member) {}

std::string GroupBot::text_for(const Notification& notification) const {
  constexpr std::size_t limit = 9000;  // Escaping may double it, within a request of 20,000 bytes.
  auto text = text_.write(notification, {.limit = limit, .unit = Markup::Unit::bytes, .dress = defused});
  if (keyword_ && text.find(*keyword_) == std::string::npos) text += "\n" + cut_utf16(*keyword_, 100);
  return text;
}

SendResult GroupBot::classify(const Notification&, const Response& response) const {
  const auto& reply = std::get<Reply>(response);
  const Json body = parse_json(reply.body);
  const auto code = number_of(member(body, code_member_));
  if (!code) return {unconfirmed(reply)};
  if (*code == 0) return {classify_reply(reply)};
  const auto words = text_of(member(body, words_member_));
  Result result = meaning(*code, words);
  if (result == Result::request && reply.status >= 400) result = classify_status(reply.status);
  return {refusal(reply, result, fmt::format("{} (code {})", words, *code))};
}

}  // namespace barkonce
