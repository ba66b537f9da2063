#pragma once

#include "barkonce/delivery/destination.hpp"

namespace barkonce {

// Decides for one channel how events are folded into messages. A chat gets the first event at once, and the
// events of the next `digest` as one message. A channel that batches gets all that wait, with no delay.
class Folding {
 public:
  struct Size {  // Of a message that is being filled.
    std::size_t events = 0;
    std::size_t text = 0;
  };

  void configure(const ChannelTraits& traits, Duration digest) {
    window_ = traits.folds ? digest : 0ms;
    batches_ = traits.batches;
  }

  bool add(Size& size, const Event& event) const;  // Returns whether the message has room for another event.
  void message_sent(Time now) { window_ends_ = now + window_; }
  Time window_ends() const { return window_ends_; }  // New events wait until then.
  void shift(Duration step) { window_ends_ += step; }

 private:
  Duration window_{};
  bool batches_ = false;
  Time window_ends_;
};

}  // namespace barkonce
