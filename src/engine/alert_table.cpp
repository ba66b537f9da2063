#include "barkonce/engine/alert_table.hpp"

#include <algorithm>
#include <set>

namespace barkonce {
namespace {

constexpr std::size_t most_alerts = 500'000;

bool is_listed(const Alert& alert) {
  return alert.check() != own::check || alert.firing_id != 0 || alert.source == Source::expected;
}

}  // namespace

AlertTable::AlertTable(Saved saved) : last_id_(saved.last_id), not_loaded_(saved.not_loaded) {
  // A partial load can cause two rows with one key, and then the newer row counts.
  std::ranges::sort(saved.alerts, std::greater{}, &Alert::id);
  for (Alert& alert : saved.alerts) {
    last_id_ = std::max(last_id_, alert.id);
    if (alerts_.contains(alert.key)) {
      deleted_.push_back(alert.id);
    } else if (Entry& entry = insert(std::move(alert)); entry.state.open()) {
      open_.insert(entry);
    }
  }
}

AlertTable::Entry& AlertTable::insert(Alert alert) {
  auto entry = std::make_unique<Entry>(Entry{std::move(alert)});
  auto& place = alerts_[entry->key];
  return *(place = std::move(entry));
}

const Alert* AlertTable::find(std::string_view key) const {
  const auto found = alerts_.find(key);
  return found == alerts_.end() ? nullptr : found->second.get();
}

std::vector<const Alert*> AlertTable::where(const std::function<bool(const Alert&)>& wanted) const {
  std::vector<const Alert*> found;
  for (const auto& [key, entry] : alerts_) {
    if (wanted(*entry)) found.push_back(entry.get());
  }
  std::ranges::sort(found, {}, &Alert::key);
  return found;
}

void AlertTable::each(const std::function<void(const Alert&)>& visit) const {
  for (const auto& [key, entry] : alerts_) {
    if (is_listed(*entry)) visit(*entry);
  }
}

std::vector<const Alert*> AlertTable::all() const { return where(is_listed); }

std::optional<std::string> AlertTable::no_room() const {
  if (size() + not_loaded_ < most_alerts) return std::nullopt;
  return "there are " + std::to_string(most_alerts) + " alerts already, which is the limit";
}

std::vector<const Alert*> AlertTable::open_of(std::string_view check) const {
  std::vector<const Alert*> found;
  if (const auto whole = open_.find(check); whole != open_.end()) found.push_back(&*whole);
  const std::string prefix = std::string(check) + '/';
  for (auto next = open_.lower_bound(prefix); next != open_.end() && next->key.starts_with(prefix); ++next)
    found.push_back(&*next);
  return found;
}

std::vector<const Alert*> AlertTable::open_after(std::string_view key, std::size_t most) const {
  std::vector<const Alert*> found;
  for (auto next = open_.upper_bound(key); next != open_.end() && found.size() < most; ++next)
    found.push_back(&*next);
  return found;
}

Alert& AlertTable::find_or_add(const std::string& key, Source source, Time now) {
  const Alert* known = find(key);
  Alert& alert = known != nullptr ? edit(*known) : insert({.id = ++last_id_, .key = key, .since = now});
  if (known == nullptr) must_store(alert);
  alert.source = source;
  return alert;
}

void AlertTable::updated(const Alert& alert) {
  Entry& entry = entry_of(alert);
  if (entry.state.open() && !entry.in_open.is_linked()) open_.insert(entry);
  if (!entry.state.open() && entry.in_open.is_linked()) open_.erase(open_.iterator_to(entry));
  if (!entry.changed && !std::exchange(entry.minor, true)) minor_.push_back(&entry);
}

void AlertTable::must_store(const Alert& alert) {
  Entry& entry = entry_of(alert);
  if (!std::exchange(entry.changed, true)) changed_.push_back(&entry);
}

void AlertTable::erase(const std::vector<const Alert*>& alerts) {
  if (alerts.empty()) return;
  const auto is_erased = [erased = std::set(alerts.begin(), alerts.end())](const Alert* alert) {
    return erased.contains(alert);
  };
  std::erase_if(changed_, is_erased);
  std::erase_if(minor_, is_erased);
  for (const Alert* alert : alerts) {
    if (Entry& entry = entry_of(*alert); entry.in_reviews.is_linked())
      reviews_.erase(reviews_.iterator_to(entry));
    deleted_.push_back(alert->id);
    alerts_.erase(alerts_.find(alert->key));
  }
}

void AlertTable::review_at(const Alert& alert, Time due) {
  Entry& entry = entry_of(alert);
  if (entry.in_reviews.is_linked()) {
    if (entry.due <= due) return;
    reviews_.erase(reviews_.iterator_to(entry));
  }
  entry.due = due;
  reviews_.insert(entry);
}

std::optional<Time> AlertTable::next_review() const {
  return reviews_.empty() ? std::nullopt : std::optional(reviews_.begin()->due);
}

Alert* AlertTable::take_due(Time now) {
  if (reviews_.empty() || reviews_.begin()->due > now) return nullptr;
  Entry& entry = *reviews_.begin();
  reviews_.erase(reviews_.begin());
  return &entry;
}

AlertTable::Changes AlertTable::take_changes(std::size_t most_minor) {
  for (; most_minor > 0 && !minor_.empty(); --most_minor, minor_.pop_front()) {
    minor_.front()->minor = false;
    must_store(*minor_.front());
  }
  Changes changes{.deleted = std::exchange(deleted_, {})};
  changes.saved.reserve(changed_.size());
  for (Entry* entry : std::exchange(changed_, {})) {
    entry->changed = false;
    changes.saved.push_back(*entry);
  }
  return changes;
}

}  // namespace barkonce
