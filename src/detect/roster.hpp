#pragma once

#include <unordered_map>

#include "service.hpp"

namespace barkonce::detect {

// The services that are known, and which of them a line speaks of.
class Roster {
 public:
  using Services = std::map<std::string, Service, std::less<>>;  // By instance.
  using Member = Services::value_type;

  static constexpr std::size_t most = 2000;

  explicit Roster(const LoopSettings& settings) : settings_(&settings) {}

  // Null if the line names no service that can be told yet, or if there is no room for another.
  Member* find(const Notice& notice, const Evidence& evidence);

  Services& all() { return services_; }
  const Services& all() const { return services_; }
  bool refused() const { return refused_; }  // The last `find` had no room.
  void shift(Duration step);

  template <class Test>
  void drop(Test unwanted) {
    if (std::erase_if(services_, [&](const Member& member) { return unwanted(member.second); }) > 0)
      reindex();
  }
  void reindex();

 private:
  Member* named(const Notice& notice, const std::string& name);
  Member* known_as(const Notice& notice, const std::string& alias);
  Member* by_label(const Notice& notice);
  Member* container(const Notice& notice, Member* known, const Evidence& evidence);
  bool make_room(const Notice& notice);

  const LoopSettings* settings_;
  Services services_;
  std::unordered_map<std::string, Member*> aliases_;  // By supervisor and id or label.
  Member* latest_ = nullptr;                          // The last to crash or restart.
  Time latest_at_;
  std::optional<Time> full_at_;  // When none could make room.
  bool refused_ = false;
};

}  // namespace barkonce::detect
