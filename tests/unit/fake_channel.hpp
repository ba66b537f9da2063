#pragma once

#include "barkonce/delivery/destination.hpp"

namespace barkonce {

// A channel of which only the traits matter: the test answers its messages by hand.
class FakeChannel final : public Channel {
 public:
  explicit FakeChannel(ChannelTraits traits) : traits_(traits) {}
  ChannelTraits traits() const override { return traits_; }
  std::string credential() const override { return {}; }
  std::vector<Payload> render(const Notification& /*notification*/) const override { return {}; }
  SendResult classify(const Notification& /*notification*/, const Response& /*response*/) const override {
    return {};
  }

 private:
  ChannelTraits traits_;
};

inline Destination fake_channel(const std::string& name, ChannelPolicy policy = {}, ChannelTraits traits = {},
                                const std::string& credential = "") {
  return {name, std::make_shared<FakeChannel>(traits), std::move(policy), name + credential,
          credential.empty() ? name : credential};
}

}  // namespace barkonce
