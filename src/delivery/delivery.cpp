#include "barkonce/delivery/delivery.hpp"

#include <span>

namespace barkonce {
namespace {

std::span<const Attempt> counted_attempts(const Delivery& delivery) {
  return std::span(delivery.attempts).subspan(delivery.attempts_before_retry);
}

}  // namespace

int Delivery::failures_on(const std::string& channel) const {
  return static_cast<int>(std::ranges::count_if(counted_attempts(*this), [&](const Attempt& attempt) {
    return attempt.channel == channel && attempt.result == Result::transient;
  }));
}

std::string Delivery::reason_text() const {
  switch (reason) {
    case Reason::none:
      break;
    case Reason::earlier_event_waits:
      return "an earlier message about this alert had not left yet";
    case Reason::replaced:
      return "a newer event of this alert replaced it";
    case Reason::other_route:
      return "it reached " + reached_channel + " by another route";
    case Reason::firing_not_sent:
      return "this channel was not told of the firing";
    case Reason::digest_not_edited:
      return "a digest is not edited";
    case Reason::edit_failed:
      return "the first message could not be edited";
    case Reason::no_channel:
      return "no channel is left that could take it";
    case Reason::refused:
      return "it was refused";
    case Reason::expired:
      return "no channel took it within give_up_after";
    case Reason::interrupted:
      return "barkonce ended while sending it, and at_most_once forbids a resend";
    case Reason::maybe_sent:
      return "it may have arrived, and at_most_once forbids a resend";
  }
  return {};
}

QueuedEvent::QueuedEvent(Event queued, const std::vector<Delivery>& deliveries)
    : event(std::make_shared<Event>(std::move(queued))) {
  for (const Delivery& delivery : deliveries) {
    for (const Attempt& attempt : counted_attempts(delivery)) {
      if (attempt.result == Result::delivered) reached.push_front(attempt.channel);
      if (attempt.result == Result::request) refused.push_front(attempt.channel);
    }
  }
}

}  // namespace barkonce
