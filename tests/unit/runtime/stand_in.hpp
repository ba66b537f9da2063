#pragma once

#include "barkonce/delivery/destination.hpp"

namespace barkonce {

// A channel of which only the traits matter: the test answers its shipments by hand.
class StandIn final : public Channel {
 public:
  explicit StandIn(Traits traits) : traits_(traits) {}
  Traits traits() const override { return traits_; }
  std::string credential() const override { return {}; }
  std::vector<Transmission> render(const Notice& /*notice*/) const override { return {}; }
  Answer classify(const Notice& /*notice*/, const Response& /*response*/) const override { return {}; }

 private:
  Traits traits_;
};

inline Destination stand_in(const std::string& name, ChannelPolicy policy = {}, Traits traits = {},
                            const std::string& credential = "") {
  return {name, std::make_shared<StandIn>(traits), std::move(policy), name + credential,
          credential.empty() ? name : credential};
}

}  // namespace barkonce
