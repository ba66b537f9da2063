// Seeded months of faults, outages, lost replies, crashes and clock steps, through the real engine, outbox
// and SQLite store. For a long run, or to repeat a seed:
//   SIMULATE_SEEDS=200 SIMULATE_DAYS=180 SIMULATE_FROM=1 build/tests/test_runtime '[simulation]'
#include <unistd.h>

#include <catch2/catch.hpp>
#include <random>

#include "../fake_channel.hpp"
#include "barkonce/store/history.hpp"
#include "core.hpp"

using namespace barkonce;

namespace {

const std::vector<std::string> checks{"uplink", "api", "disk", "strict"};

RuleSet rules_for_test() {
  const Policy plain{.notify = {"chat", "hook"}, .polled = true};
  RuleSet rules{.host = "box",
                .pushed = plain,
                .own = plain,
                .maintenance = {{"nightly", {"disk"}, 0b1111111, 23h, 2h}}};
  for (const auto& check : checks) rules.checks[check] = plain;
  rules.checks["api"].depends_on = {"uplink"};
  rules.checks["api"].notify_recovery = true;
  rules.checks["disk"].escalate = {{20min, {"pager"}}, {90min, {"spare"}}};
  rules.checks["strict"].notify = {"strict"};
  rules.pushed.polled = rules.own.polled = false;
  return rules;
}

std::vector<Destination> destinations() {
  return {fake_channel("chat", {.fallback = "spare"}, {.folds = true, .edits = true, .pace = 1s}),
          fake_channel("hook", {.fallback = "spare"}), fake_channel("spare", {.give_up_after = 6h}),
          fake_channel("pager", {}, {.tracks_state = true}), fake_channel("strict", {.at_most_once = true})};
}

class Simulation {
 public:
  explicit Simulation(unsigned seed)
      : random_(seed),
        path_(std::filesystem::temp_directory_path() / ("barkonce-simulation-" + std::to_string(getpid()))) {
    std::filesystem::remove_all(path_);
    restart();
  }
  ~Simulation() { std::filesystem::remove_all(path_); }

  void live(Duration length) {
    for (const Duration end = elapsed_ + length; elapsed_ < end;) {
      disturb();
      step();
    }
  }

  // Every channel returns and every check fails, so that everything owed must arrive.
  void wind_down() {
    calm_ = true;
    status_.clear();
    for (const auto& check : checks) failing_[check] = check != "uplink";
    for (const Duration end = elapsed_ + 12h;
         elapsed_ < end || !unstored_.empty() || !in_flight_.empty() || core_->outbox().waiting() > 0;) {
      REQUIRE(elapsed_ < end + 12h);
      step();
    }
    store();
  }

  void audit() {
    std::map<std::int64_t, int> steps;
    int delivered = 0;
    read_history(*database_, {}, [&](const EventWithDeliveries& entry) {
      const Event& event = entry.event;
      CAPTURE(event.sequence, event.alert, name_of(event.type));
      const bool news = event.type <= EventType::escalated;
      if (news) REQUIRE(entry.deliveries.empty() == event.suppressed_by.has_value());
      if (event.type == EventType::escalated && !event.suppressed_by) REQUIRE(++steps[event.firing_id] <= 2);
      for (const Delivery& delivery : entry.deliveries) {
        CAPTURE(delivery.route, name_of(delivery.reason));
        REQUIRE(delivery.state > DeliveryState::sending);
        REQUIRE((delivery.reason == Reason::none) == (delivery.state == DeliveryState::delivered));
        if (delivery.state == DeliveryState::delivered)
          REQUIRE(arrivals_[{delivery.channel(), event.sequence}] > 0);
        if (delivery.state == DeliveryState::superseded && event.type == EventType::firing)
          REQUIRE(notified_firings_.contains(event.firing_id));
        delivered += delivery.state == DeliveryState::delivered ? 1 : 0;
      }
    });
    for (const Alert* alert : core_->engine().alerts().all()) {
      CAPTURE(alert->key);
      if (alert->state.first_notified_at && alert->key != "strict" && !alert->state.acked)
        REQUIRE(notified_firings_.contains(alert->firing_id));
    }
    REQUIRE(delivered > 100);
    REQUIRE(crashes_ > 10);
  }

 private:
  Time now() const { return Time{20'000 * 24h} + elapsed_ + clock_error_; }
  bool one_in(unsigned count) { return random_() % count == 0; }
  Duration up_to(Duration most) { return Duration{random_() % (most.count() + 1)}; }
  template <class T>
  T any_of(const std::vector<T>& all) {
    return all[random_() % all.size()];
  }

  void restart() {
    core_.reset();
    database_.emplace(path_ / "state.db", Database::Access::write);
    database_->execute("PRAGMA synchronous = OFF");  // Processes crash here, not machines.
    unstored_.clear();
    in_flight_.clear();
    made_.clear();
    for (const auto& arrival : std::exchange(unrecorded_, {})) ++excused_[arrival];
    core_.emplace(rules_for_test(), destinations(), load_state(*database_),
                  Core::Options{.jitter = [this] { return up_to(1s) / 1.0s; },
                                .on_event = [this](const Event& event) { made(event); }},
                  now());
  }

  void disturb() {
    for (const auto& check : checks) {
      if (one_in(failing_[check] ? 40 : 90)) failing_[check] = !failing_[check];
    }
    const std::string channel = any_of(destinations_).name;
    if (one_in(status_[channel] == 0 ? 60 : 25))
      status_[channel] = status_[channel] != 0 ? 0 : any_of<int>({503, 503, 429, 401, 400});
    if (one_in(500)) core_->engine().acknowledge(any_of(checks), "someone", now());
    if (one_in(500))
      core_->engine().set_silence(
          {.id = new_silence_id(), .glob = any_of(checks), .starts = now(), .ends = now() + up_to(3h)},
          now());
    if (one_in(400)) {
      for (int i = 0; i < 20; ++i) storm_.push_back("storm/" + std::to_string(i));
    }
    if (one_in(900)) core_->configure(rules_for_test(), destinations(), now());
    if (one_in(2000)) {
      const Duration jump = up_to(48h) - 24h;
      clock_error_ += jump;
      core_->shift(jump, now());
      store();
    }
  }

  // A crash may come between any two of: observe, decide, store, send, hear the answer, record it.
  void step() {
    for (void (Simulation::*act)() :
         {&Simulation::observe, &Simulation::decide, &Simulation::store, &Simulation::send}) {
      if (!calm_ && one_in(unstored_.empty() && in_flight_.empty() && unrecorded_.empty() ? 3000 : 60))
        crash();
      (this->*act)();
    }
    const bool busy = !in_flight_.empty() || !unrecorded_.empty() || !storm_.empty();
    const Duration sleep = busy ? up_to(2s) : up_to(10min);
    elapsed_ +=
        std::clamp(core_->next_advance(now()).value_or(Time::max()), now() + 1ms, now() + sleep + 1ms) -
        now();
  }

  void crash() {
    ++crashes_;
    elapsed_ += up_to(one_in(30) ? 30h : 1min);
    if (one_in(40)) clock_error_ -= up_to(24h);
    restart();
  }

  void observe() {
    for (const auto& check : checks) {
      if (!wanted_.contains(check) && one_in(3)) continue;
      const Verdict verdict = !calm_ && one_in(50) ? Verdict::unknown
                              : failing_[check]    ? Verdict::failing
                                                   : Verdict::ok;
      core_->engine().observe(check, {.observations = {{.verdict = verdict}}, .began = now()}, now());
      const Alert& alert = *core_->engine().alerts().find(check);
      if (verdict == Verdict::failing && check != "api" && !core_->engine().suppression(alert, now())) {
        REQUIRE(alert.state.last_notified_at > now() - 60min);
      }
      decide();
    }
    wanted_.clear();
    if (storm_.empty()) return;
    const Alert* alert = core_->engine().alerts().find(storm_.back());
    const bool failing = alert != nullptr && alert->state.verdict == Verdict::failing;
    core_->engine().push(
        {storm_.back(), Source::reported, {.verdict = failing ? Verdict::ok : Verdict::failing}}, now());
    storm_.pop_back();
  }

  void decide() {
    auto work = core_->advance(now());
    wanted_.merge(work.checks_to_run);
    std::ranges::move(work.messages, std::back_inserter(unstored_));
  }

  void made(const Event& event) {
    if (event.suppressed_by || event.type > EventType::escalated) return;
    made_.emplace_back(event, elapsed_);
    if (event.alert == "api" && event.type == EventType::firing) {
      const Alert* parent = core_->engine().alerts().find("uplink");
      REQUIRE((parent != nullptr && !parent->state.on));
    }
  }

  void store() {
    if (core_->has_changes()) {
      const Batch batch = core_->take_batch(0, now());
      commit(*database_, batch);
      for (const auto& event : batch.outbox.events)
        REQUIRE(ids_.emplace(event->sequence, event->id).first->second == event->id);
    }
    for (const auto& [event, at] : std::exchange(made_, {})) check_caps(event, at);
    unrecorded_.clear();
    std::ranges::move(std::exchange(unstored_, {}), std::back_inserter(in_flight_));
  }

  // By true time, whatever the clock said.
  void check_caps(const Event& event, Duration at) {
    CAPTURE(event.alert, event.sequence);
    if (event.type == EventType::escalated) return;
    auto& sounds = sounds_[event.alert];
    if (event.type == EventType::reminder) REQUIRE(at - sounds.back() >= 60min);
    if (sounds.size() >= 2) REQUIRE(at - sounds[sounds.size() - 2] >= 60min);
    sounds.push_back(at);
  }

  void send() {
    for (OutgoingMessage& message : std::exchange(in_flight_, {})) {
      if (one_in(3)) {
        in_flight_.push_back(std::move(message));
        continue;
      }
      const std::string& channel = message.to.name;
      const int status = status_[channel] != 0 ? status_[channel] : 200;
      const bool reply_lost = status == 200 && !calm_ && one_in(20);
      for (const auto& event : message.events) {
        REQUIRE(ids_.at(event->sequence) == event->id);
        if (status == 200) arrive(channel, *event, reply_lost);
      }
      const Reply reply{.status = reply_lost ? 0 : status,
                        .maybe_sent = true,
                        .retry_after = up_to(status == 429 ? 20s : 0s)};
      core_->outbox().dispatcher().sent(channel, {.outcome = classify_reply(reply), .message_id = "7"},
                                        now());
    }
  }

  void arrive(const std::string& channel, const Event& event, bool reply_lost) {
    CAPTURE(channel, event.sequence, event.alert, name_of(event.type));
    const Arrival arrival{channel, event.sequence};
    REQUIRE(++arrivals_[arrival] <= 1 + (channel == "strict" ? 0 : excused_[arrival]));
    if (reply_lost) ++excused_[arrival];
    unrecorded_.insert(arrival);
    REQUIRE(std::exchange(latest_[{channel, event.alert}], event.sequence) <= event.sequence);
    if (event.type == EventType::recovered) REQUIRE(notified_channels_.contains({channel, event.firing_id}));
    notified_channels_.emplace(channel, event.firing_id);
    notified_firings_.insert(event.firing_id);
  }

  using Arrival = std::pair<std::string, std::int64_t>;

  std::mt19937_64 random_;
  std::filesystem::path path_;
  const std::vector<Destination> destinations_ = destinations();
  Duration elapsed_{};
  Duration clock_error_{};
  bool calm_ = false;
  int crashes_ = 0;
  std::map<std::string, bool> failing_;
  std::map<std::string, int> status_;
  std::vector<std::string> storm_;

  std::optional<Database> database_;
  std::optional<Core> core_;
  std::set<std::string> wanted_;
  std::vector<OutgoingMessage> unstored_;
  std::vector<OutgoingMessage> in_flight_;
  std::vector<std::pair<Event, Duration>> made_;

  std::map<std::int64_t, std::string> ids_;
  std::map<std::string, std::vector<Duration>> sounds_;
  std::map<Arrival, int> arrivals_;
  std::map<Arrival, int> excused_;  // Resends that a crash or a lost reply allows.
  std::set<Arrival> unrecorded_;
  std::map<std::pair<std::string, std::string>, std::int64_t> latest_;
  std::set<Arrival> notified_channels_;
  std::set<std::int64_t> notified_firings_;
};

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : otherwise;
}

}  // namespace

TEST_CASE("nothing is lost or repeated in months of bad days", "[simulation]") {
  const int first = setting("SIMULATE_FROM", 1);
  for (int seed = first; seed < first + setting("SIMULATE_SEEDS", 2); ++seed) {
    CAPTURE(seed);
    Simulation simulation(seed);
    simulation.live(setting("SIMULATE_DAYS", 45) * 24h);
    simulation.wind_down();
    simulation.audit();
  }
}
