#pragma once

#include <unordered_map>

#include "service.hpp"

namespace barkonce::detect {

// Owns the known services, and finds the one that an event names by its name, label or id. A pointer to a
// service is valid until the next call of `find` or `drop`.
class ServiceRegistry {
 public:
  using Services = std::map<std::string, Service, std::less<>>;  // By instance.

  static constexpr std::size_t capacity = 2000;

  explicit ServiceRegistry(const LoopSettings& settings) : settings_(&settings) {}

  // Adds the service if it is new, and drops idle ones if the registry is full. Returns null if the event
  // does not identify a service yet, or if there is no room; `refused` then says which.
  Service* find(const SupervisorEvent& event, const LineHistory& history);
  bool refused() const { return refused_; }

  Services& all() { return services_; }
  const Services& all() const { return services_; }
  Service& add(Service service);  // Keeps the known one if its instance exists. It ignores `capacity`.
  void drop(const std::function<bool(const Service&)>& unwanted);
  void shift(Duration step);

 private:
  Service* find_or_add(const SupervisorEvent& event, const std::string& name);
  Service* find_by_alias(const SupervisorEvent& event, const std::string& alias);
  Service* find_by_label(const SupervisorEvent& event);
  Service* find_container(const SupervisorEvent& event, Service* known, const LineHistory& history);
  bool make_room(const SupervisorEvent& event);
  void index(Service& service);
  void reindex();

  const LoopSettings* settings_;
  Services services_;
  std::unordered_map<std::string, Service*> aliases_;  // By supervisor and id or label.
  Service* latest_ = nullptr;                          // The last service to crash or restart.
  Time latest_at_;
  std::optional<Time> full_at_;  // When `make_room` last found nothing to drop.
  bool refused_ = false;
};

}  // namespace barkonce::detect
