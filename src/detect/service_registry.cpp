#include "service_registry.hpp"

#include <algorithm>

#include "barkonce/model/text.hpp"

namespace barkonce::detect {
namespace {

std::string alias_key(std::string_view supervisor, std::string_view alias) {
  return std::string(supervisor) + ' ' + std::string(alias);
}

}  // namespace

Service& ServiceRegistry::add(Service service) {
  const auto [item, added] = services_.try_emplace(service.instance);
  if (added) index(item->second = std::move(service));
  return item->second;
}

void ServiceRegistry::index(Service& service) {
  for (const auto* alias : {&service.id, &service.label}) {
    if (!alias->empty()) aliases_[alias_key(service.supervisor, *alias)] = &service;
  }
}

void ServiceRegistry::reindex() {
  aliases_.clear();
  latest_ = nullptr;
  for (auto& [instance, service] : services_) index(service);
}

void ServiceRegistry::drop(const std::function<bool(const Service&)>& unwanted) {
  if (std::erase_if(services_, [&](const auto& item) { return unwanted(item.second); }) > 0) reindex();
}

// Drops the older half of the services that have no count to lose.
bool ServiceRegistry::make_room(const SupervisorEvent& event) {
  if (full_at_ && std::chrono::abs(event.at - *full_at_) < 1min) return false;
  const auto idle = [&](const Service& service) { return !service.may_be_looping(event.at, *settings_); };
  std::vector<Time> seen_times;
  for (const auto& [instance, service] : services_) {
    if (idle(service)) seen_times.push_back(service.last_seen);
  }
  full_at_ = seen_times.empty() ? std::optional(event.at) : std::nullopt;
  if (full_at_) return false;
  const auto middle = seen_times.begin() + std::ssize(seen_times) / 2;
  std::ranges::nth_element(seen_times, middle);
  drop([&](const Service& service) { return service.last_seen <= *middle && idle(service); });
  return true;
}

void ServiceRegistry::shift(Duration step) {
  latest_at_ += step;
  for (auto& [instance, service] : services_) service.shift(step);
}

// Where hosts or users share a log, only the first one with a name gets that name as its instance.
Service* ServiceRegistry::find_or_add(const SupervisorEvent& event, const std::string& name) {
  auto instance = name;
  auto found = services_.find(instance);
  if (found != services_.end() && event.kind != EventKind::note) {
    const auto host = [](std::string_view origin) { return origin.substr(0, origin.find_first_of(". ")); };
    const auto& known = found->second.origin;
    const bool users = known.find(' ') != std::string::npos && event.origin.find(' ') != std::string::npos;
    const bool same = users ? known == event.origin
                            : known.empty() || event.origin.empty() || host(known) == host(event.origin);
    if (!same) found = services_.find(instance = name + " on " + event.origin);
  }
  if (found != services_.end()) return &found->second;
  refused_ = services_.size() >= capacity && !make_room(event);
  return refused_ ? nullptr : &add({.instance = instance, .name = name, .origin = event.origin});
}

Service* ServiceRegistry::find_by_alias(const SupervisorEvent& event, const std::string& alias) {
  const auto found = aliases_.find(alias_key(event.supervisor->name, alias));
  return found == aliases_.end() ? nullptr : found->second;
}

// Older systemd starts and stops a unit by its description, which it first gives right after a restart.
Service* ServiceRegistry::find_by_label(const SupervisorEvent& event) {
  if (Service* const known = find_by_alias(event, event.label)) return known;
  if (latest_ == nullptr || !latest_->label.empty() || event.at > latest_at_ + 1s) return nullptr;
  if (latest_->supervisor != event.supervisor->name || !latest_->pending_exits.empty()) return nullptr;
  latest_->label = event.label;
  return aliases_[alias_key(event.supervisor->name, event.label)] = latest_;
}

// dockerd logs only ids, but the journal has the name beside a container's output. A container that has
// failed is not renamed, because its alert must keep its key.
Service* ServiceRegistry::find_container(const SupervisorEvent& event, Service* known,
                                         const LineHistory& history) {
  if (known != nullptr && (known->name != event.id || known->has_failed)) return known;
  const auto name = printable(history.container_name(event.id));
  if (name.empty()) return known != nullptr ? known : find_or_add(event, event.id);
  if (known != nullptr) {
    auto renamed = services_.extract(known->instance);
    renamed.key() = renamed.mapped().instance = renamed.mapped().name = name;
    if (!services_.insert(std::move(renamed)).inserted) reindex();
  }
  return find_or_add(event, name);
}

Service* ServiceRegistry::find(const SupervisorEvent& event, const LineHistory& history) {
  refused_ = false;
  Service* service = nullptr;
  if (!event.name.empty()) {
    service = find_or_add(event, event.name);
  } else if (!event.label.empty()) {
    service = find_by_label(event);
  } else if (!event.id.empty()) {
    service = find_by_alias(event, event.id);
    if (event.supervisor->name == "dockerd") service = find_container(event, service, history);
  } else if (event.kind == EventKind::gave_up && latest_ != nullptr &&
             latest_->supervisor == event.supervisor->name) {
    service = latest_;
  }
  if (service == nullptr) return nullptr;

  service->supervisor = event.supervisor->name;
  if (!event.id.empty() && event.supervisor->service.empty()) {
    if (aliases_.size() > 4 * std::max(capacity, services_.size())) reindex();
    service->id = event.id;
    aliases_[alias_key(event.supervisor->name, event.id)] = service;
  }
  if (event.kind != EventKind::started && event.kind != EventKind::stopped && event.kind != EventKind::note) {
    latest_ = service;
    latest_at_ = event.at;
  }
  return service;
}

}  // namespace barkonce::detect
