#pragma once

#include <boost/intrusive/set.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <functional>
#include <map>
#include <set>

#include "barkonce/engine/silences.hpp"

namespace barkonce {

// All that the engine takes from a configuration.
struct Rulebook {
  std::string host;
  std::map<std::string, Policy, std::less<>> checks;
  Policy pushed;  // For a name that has no section.
  Policy own;     // For barkonce's alerts about itself.
  Policy hosts;   // For other hosts that have gone silent.
  std::vector<Maintenance> maintenance;
  Duration retention = 400 * 24h;
  bool complete =
      true;  // If not, a check that it lacks may be one that has a mistake, and not a removed one.

  const Policy& policy(std::string_view key) const;
};

// An event, and the channels that it is for.
struct Announcement {
  Event event;
  std::vector<std::string> channels;
  bool notify_recovery = false;
};

// One of the restart breaker's commands. It must not run before the state that asks for it is stored.
struct Action {
  std::string key;
  Command command;
};

struct Holding {
  Hold hold;
  std::string by;  // The silence's id, the window's name or the parent's key.
  std::optional<Time> until;
};

// An observation that nobody asked for.
struct Push {
  std::string key;
  Source source = Source::reported;
  Observation observation;
  MaybeTime deadline;
  std::string extra;
  std::uint64_t digest = 0;
};

// Every alert, stepped through the rules with what holds it. Pure: time is an argument, and whatever
// follows from a call waits in `take_effects` and `take_changes`.
class Alerts {
 public:
  struct Saved {
    std::vector<Alert> alerts;
    std::vector<Silence> silences;
    std::int64_t last_sequence = 0;
    std::int64_t last_row = 0;
    std::size_t left_out = 0;  // How many stored alerts were not loaded.
  };
  struct Effects {
    std::vector<Announcement> announcements;
    std::set<std::string> checks_to_run;
    std::vector<Action> actions;
  };
  struct Changes {
    std::vector<Alert> alerts;
    std::vector<std::int64_t> forgotten_alerts;  // Their rows.
    std::vector<Silence> silences;
    std::vector<std::string> forgotten_silences;
  };

  // Without `checks_run`, nothing waits for a check to look again.
  Alerts(Rulebook rules, Saved saved, Time now, bool checks_run = true);
  void configure(Rulebook rules, Time now);  // Closes the alerts of checks that are gone.

  // One run of a check, begun at `began`. Open subjects that are left out of a whole one are ok.
  struct Look {
    std::vector<Observation> observations;
    std::optional<std::string> blind;
    bool whole = true;
    Time began;
  };
  void observe(const std::string& check, Look look, Time now);
  const Alert& push(Push push, Time now);
  void renew(std::string_view key, Time deadline, Time now);  // The last push again, word for word.
  void acted(const Action& action, const Exit& exit, Time now);

  // These return the keys that they applied to.
  std::vector<std::string> acknowledge(const std::string& glob, const std::string& who, Time now);
  std::vector<std::string> resolve(const std::string& glob, const std::string& who, Time now);
  void set_silence(Silence silence, Time now);  // Adds it, or replaces the one with its id.
  void end_silence(Silence silence, Time now);
  void forget_silences(Time ended_by);

  void tick(Time now);
  std::optional<Time> next_tick() const;
  void shift(Duration step, Time now);      // The wall clock jumped.
  void stalled(Duration length, Time now);  // barkonce itself did not run for that long.
  void forget_old(Time now);

  const Alert* find(std::string_view key) const { return entry_of(key); }
  std::vector<const Alert*> all() const;                            // By key.
  void each(const std::function<void(const Alert&)>& visit) const;  // The same, in no order.
  // The next few that are pending or ON, by key, for a walk that must not hold up the loop.
  std::vector<const Alert*> open_after(std::string_view key, std::size_t most) const;
  std::vector<std::string> open_instances(std::string_view check) const;
  std::optional<std::string> no_room() const;  // Why no new alert may be pushed, if that is so.
  std::size_t size() const { return alerts_.size(); }
  std::optional<Holding> holding(const Alert& alert, Time now) const;
  const std::map<std::string, Silence>& silences() const { return silences_.by_id(); }
  const Silences& silence_index() const { return silences_; }
  const Rulebook& rules() const { return rules_; }
  Event event_for(const Alert& alert, EventType type, Time now) const;  // Not yet part of the history.
  void enter(Event& event);  // Gives an event its place in the history.
  std::int64_t failures_seen() const { return failures_seen_; }

  Effects take_effects() { return std::exchange(effects_, {}); }
  // Changes of state always; up to `minor` of those that need no write of their own, such as new text.
  Changes take_changes(std::size_t minor);
  bool has_changes() const;
  std::size_t changes() const { return changed_.size(); }
  std::size_t minor_changes() const { return minor_.size(); }

 private:
  // There may be half a million, so each carries its own links.
  using Link = boost::intrusive::set_member_hook<boost::intrusive::optimize_size<true>>;
  struct Entry : Alert {
    bool changed = false;
    bool minor = false;
    bool waiting = false;  // For a parent's verdict.
    MaybeTime due;
    Link in_agenda;
    Link in_open;
  };
  struct Key {
    using type = std::string_view;
    type operator()(const Entry& alert) const { return alert.key; }
  };
  struct Due {
    using type = std::pair<Time, std::string_view>;
    type operator()(const Entry& alert) const { return {*alert.due, alert.key}; }
  };
  template <Link Entry::*link, class By>
  using Sorted = boost::intrusive::set<Entry, boost::intrusive::member_hook<Entry, Link, link>,
                                       boost::intrusive::key_of_value<By>>;
  struct ByKey {  // The table's hash and its equality.
    using is_transparent = void;
    static std::string_view key(std::string_view text) { return text; }
    static std::string_view key(const std::unique_ptr<Entry>& alert) { return alert->key; }
    std::size_t operator()(const auto& one) const { return std::hash<std::string_view>{}(key(one)); }
    bool operator()(const auto& one, const auto& other) const { return key(one) == key(other); }
  };

  Entry& entry(const std::string& key, Source source, Time now);
  Entry* entry_of(std::string_view key) const;
  std::vector<Entry*> open_entries(std::string_view check) const;
  std::vector<Entry*> open_matching(const std::string& glob);
  void see(Entry& alert, Observation observation, Time now, bool past = false, std::string extra = {});
  void apply(Entry& alert, const Sighting& sighting, Time now, bool past = false);
  void review(Entry& alert, Time now);
  void review_dependants(std::string_view check, Time now);
  void close(Entry& alert, std::string note, Time now);
  void watch_sight(const std::string& check, const std::optional<std::string>& blind, Time now);
  void mark_over(std::size_t from);

  Announcement& record(Entry& alert, EventType type, Time now);
  void announce(Entry& alert, const Decision& decision, const AlertState& before, Time now);
  void settle(Entry& alert, std::string_view status_before, Time at, Time now);
  std::vector<std::string> audience(const Alert& alert) const;

  void schedule(Entry& alert, Time now);
  void schedule_all(Time now);
  void plan(Entry& alert, Time due);
  std::optional<Time> expires_at(const Alert& alert) const;
  void touch(Entry& alert);
  void erase(const std::set<Entry*>& gone);

  void review_silenced(Time now);
  std::optional<Holding> quiet_time(const Alert& alert, Time now) const;
  const Alert* open_parent(const Alert& alert, bool on) const;
  bool awaits_parent(const Alert& alert, Time now);
  static std::string checker_of(const Alert& alert);

  void guard_stop(Entry& alert, Observation& observation);
  void consider_stop(Entry& alert, const ServiceRuns& runs, Time now);
  void tell(Entry& alert, std::string note, Time now);
  void consider_resume(Entry& alert, Time now);
  std::optional<Time> resumes_at(const Alert& alert) const;

  struct Looked {
    Time began;    // Its latest finished run.
    Time cleared;  // When one of its alerts last turned OFF.
  };

  // Silences that have changed since the open alerts were last gone through.
  struct SilenceNews {
    Time due;
    Silences silences;
    std::set<std::string> switched;  // Those of them that began or were lifted.
  };

  Rulebook rules_;
  Time started_;
  bool checks_run_;
  std::string series_;  // In each id, since other hosts, and we after a crash, use the same sequences.
  std::int64_t sequence_;
  std::int64_t last_row_;
  std::size_t left_out_;
  Time resumed_until_;  // Senders get until then to catch up with a stall of ours.
  std::int64_t failures_seen_ = 0;
  boost::unordered_flat_set<std::unique_ptr<Entry>, ByKey, ByKey> alerts_;
  mutable Sorted<&Entry::in_open, Key> open_;  // Mutable as a set of pointers would be: in what it links.
  Sorted<&Entry::in_agenda, Due> agenda_;
  Silences silences_;
  std::optional<SilenceNews> silence_news_;
  std::map<std::string, Looked, std::less<>> looked_;
  std::multimap<std::string, std::string, std::less<>> dependants_;  // Parent check to child check.
  Effects effects_;
  Changes changes_;
  std::vector<Entry*> changed_;
  std::deque<Entry*> minor_;
};

}  // namespace barkonce
