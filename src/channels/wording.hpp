#pragma once

#include "barkonce/channels/channel.hpp"

// The built-in text of a message, without any service's markup.
namespace barkonce::channels {

struct Line {
  enum class Style : std::uint8_t { title, plain, code };
  Style style = Style::plain;
  std::string text;
};
using Lines = std::vector<Line>;

// Describes one event. The first line alone says what broke and where.
Lines describe_event(const Event& event, Time now);

// Describes many events, worst first. Groups beyond the first `detailed` are only named.
Lines describe_digest(const Notification& notification, std::size_t detailed);

std::string dead_letter_sentence(int count);

std::string headline(const Event& event);  // What broke, without the host.
std::string_view severity_icon(Severity severity);

}  // namespace barkonce::channels
