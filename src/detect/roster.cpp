#include "roster.hpp"

#include <algorithm>

#include "barkonce/model/text.hpp"

namespace barkonce::detect {
namespace {

std::string alias_key(std::string_view supervisor, std::string_view alias) {
  return std::string(supervisor) + ' ' + std::string(alias);
}

}  // namespace

void Roster::reindex() {
  aliases_.clear();
  latest_ = nullptr;
  for (auto& member : services_) {
    for (const auto* alias : {&member.second.id, &member.second.label}) {
      if (!alias->empty()) aliases_[alias_key(member.second.supervisor, *alias)] = &member;
    }
  }
}

// The older half goes of those that have no count to lose.
bool Roster::make_room(const Notice& notice) {
  if (full_at_ && std::chrono::abs(notice.at - *full_at_) < 1min) return false;
  const auto quiet = [&](const Service& service) { return !service.may_be_looping(notice.at, *settings_); };
  std::vector<Time> heard;
  for (const auto& [instance, service] : services_) {
    if (quiet(service)) heard.push_back(service.last_heard);
  }
  full_at_ = heard.empty() ? std::optional(notice.at) : std::nullopt;
  if (full_at_) return false;
  const auto middle = heard.begin() + std::ssize(heard) / 2;
  std::ranges::nth_element(heard, middle);
  drop([&](const Service& service) { return service.last_heard <= *middle && quiet(service); });
  return true;
}

void Roster::shift(Duration step) {
  latest_at_ += step;
  for (auto& [instance, service] : services_) service.shift(step);
}

// Where hosts or users share a log, the first to be seen with a name keeps it bare.
Roster::Member* Roster::named(const Notice& notice, const std::string& name) {
  auto instance = name;
  auto found = services_.find(instance);
  if (found != services_.end() && notice.act != Act::remark) {
    const auto host = [](std::string_view origin) { return origin.substr(0, origin.find_first_of(". ")); };
    const auto& known = found->second.origin;
    const bool users = known.find(' ') != std::string::npos && notice.origin.find(' ') != std::string::npos;
    const bool same = users ? known == notice.origin
                            : known.empty() || notice.origin.empty() || host(known) == host(notice.origin);
    if (!same) found = services_.find(instance = name + " on " + notice.origin);
  }
  if (found != services_.end()) return &*found;
  refused_ = services_.size() >= most && !make_room(notice);
  if (refused_) return nullptr;
  return &*services_.emplace(instance, Service{.name = name, .origin = notice.origin}).first;
}

Roster::Member* Roster::known_as(const Notice& notice, const std::string& alias) {
  const auto found = aliases_.find(alias_key(notice.supervisor->name, alias));
  return found == aliases_.end() ? nullptr : found->second;
}

// Older systemd starts and stops a unit by its description, which it first gives right after a restart.
Roster::Member* Roster::by_label(const Notice& notice) {
  if (Member* const known = known_as(notice, notice.label)) return known;
  if (latest_ == nullptr || !latest_->second.label.empty() || notice.at > latest_at_ + 1s) return nullptr;
  if (latest_->second.supervisor != notice.supervisor->name || !latest_->second.exited.empty())
    return nullptr;
  latest_->second.label = notice.label;
  return aliases_[alias_key(notice.supervisor->name, notice.label)] = latest_;
}

// dockerd gives only ids, but the journal has the name beside a container's output. An alert keeps its key.
Roster::Member* Roster::container(const Notice& notice, Member* known, const Evidence& evidence) {
  if (known != nullptr && (known->second.name != notice.id || known->second.has_failed)) return known;
  const auto name = printable(evidence.container_name(notice.id));
  if (name.empty()) return known != nullptr ? known : named(notice, notice.id);
  if (known != nullptr) {
    auto renamed = services_.extract(known->first);
    renamed.key() = renamed.mapped().name = name;
    if (!services_.insert(std::move(renamed)).inserted) reindex();
  }
  return named(notice, name);
}

Roster::Member* Roster::find(const Notice& notice, const Evidence& evidence) {
  refused_ = false;
  Member* member = nullptr;
  if (!notice.name.empty()) {
    member = named(notice, notice.name);
  } else if (!notice.label.empty()) {
    member = by_label(notice);
  } else if (!notice.id.empty()) {
    member = known_as(notice, notice.id);
    if (notice.supervisor->name == "dockerd") member = container(notice, member, evidence);
  } else if (notice.act == Act::gave_up && latest_ != nullptr &&
             latest_->second.supervisor == notice.supervisor->name) {
    member = latest_;
  }
  if (member == nullptr) return nullptr;

  member->second.supervisor = notice.supervisor->name;
  if (!notice.id.empty() && notice.supervisor->service.empty()) {
    if (aliases_.size() > 4 * std::max(most, services_.size())) reindex();
    member->second.id = notice.id;
    aliases_[alias_key(notice.supervisor->name, notice.id)] = member;
  }
  if (notice.act != Act::started && notice.act != Act::stopped && notice.act != Act::remark) {
    latest_ = member;
    latest_at_ = notice.at;
  }
  return member;
}

}  // namespace barkonce::detect
