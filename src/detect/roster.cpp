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
  overflowed_ = overflowed_ && services_.size() >= most;
  latest_ = nullptr;
  for (auto& member : services_) {
    for (const auto* alias : {&member.second.id, &member.second.label}) {
      if (!alias->empty()) aliases_[alias_key(member.second.supervisor, *alias)] = &member;
    }
  }
}

// Those that have never restarted go first, then those heard of longest ago.
bool Roster::make_room() {
  if (refused_++ % (most / 4) != 0) return false;
  std::vector<std::pair<bool, Time>> ranks;
  const auto rank = [](const Service& service) {
    return std::pair(!service.restarts.empty(), service.last_heard);
  };
  for (const auto& [instance, service] : services_) {
    if (!service.has_failed) ranks.push_back(rank(service));
  }
  overflowed_ = ranks.empty();
  if (overflowed_) return false;
  std::ranges::sort(ranks);
  drop([&](const Service& service) {
    return !service.has_failed && rank(service) <= ranks[ranks.size() / 2];
  });
  if (services_.size() < most * 3 / 4) refused_ = 0;
  return true;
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
  if (services_.size() >= most && !make_room()) return nullptr;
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
    services_.insert(std::move(renamed));
    reindex();
  }
  return named(notice, name);
}

Roster::Member* Roster::find(const Notice& notice, const Evidence& evidence) {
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
    if (aliases_.size() > 4 * most) reindex();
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
