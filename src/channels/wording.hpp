#pragma once

#include "barkonce/channels/channel.hpp"

// What a message says to a person, before any service's markup.
namespace barkonce {

struct Line {
  enum class Style : std::uint8_t { title, plain, code };
  Style style = Style::plain;
  std::string text;
};
using Lines = std::vector<Line>;

// One event. The first line alone says what broke and where.
Lines describe_event(const Event& event, Time now);

// Many events, worst first. Groups beyond the first `detailed` are only named.
Lines describe_digest(const Notification& notification, std::size_t detailed);

std::string dead_letter_sentence(int count);

std::string headline(const Event& event);  // What broke, without the host.
std::string_view emblem(Severity severity);

}  // namespace barkonce
