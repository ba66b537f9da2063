#include "command_handler.hpp"

#include <fmt/format.h>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/store/history.hpp"
#include "barkonce/store/ledger.hpp"
#include "report.hpp"

namespace barkonce::control {
namespace {

constexpr std::size_t most_listed = 100;
constexpr std::size_t most_silences = 10'000;
constexpr std::size_t longest_user_name = 100;

struct DeadLetters {
  std::vector<std::pair<EventWithDeliveries, std::optional<Event>>> events;  // Each with its recovery.
  std::int64_t jobs = 0;
};

// The dead letters of jobs exist only in the ledger, so they are removed here.
DeadLetters collect_dead(Database& database, const std::string& id, bool retry) {
  DeadLetters found;
  read_dead(database, [&](const EventWithDeliveries& dead) {
    if (id.empty() || dead.event.id == id) found.events.emplace_back(dead, recovery_of(database, dead.event));
  });
  JobLedger ledger(database);
  for (const JobDeadLetter& letter : ledger.dead_letters()) {
    if (!id.empty() && letter.id != id) continue;
    ++found.jobs;
    ledger.remove(letter, retry);
  }
  if (found.events.empty() && found.jobs == 0 && !id.empty())
    throw std::runtime_error(fmt::format("there is no dead letter {}; see `barkonce dead`", id));
  return found;
}

class CommandHandler {
 public:
  CommandHandler(Runtime& runtime, const Respond& respond) : runtime_(runtime), respond_(respond) {}

  void operator()(const Ack& ack) const {
    done()(list_or_throw(engine_.acknowledge(ack.glob, sanitized(ack.who, longest_user_name), now_), ack.glob,
                         "ON"));
  }

  void operator()(const Resolve& resolve) const {
    const auto keys = engine_.resolve(resolve.glob, sanitized(resolve.who, longest_user_name), now_);
    const Response response = list_or_throw(keys, resolve.glob, "ON or pending");
    std::map<std::string, std::set<std::string>> closed;
    for (const auto& key : keys) closed[std::string(check_of(key))].emplace(instance_of(key));
    // The response waits until no check can raise the alerts again from what it has read or not yet saved.
    const Task one_done = [left = std::make_shared<std::size_t>(closed.size()), response, done = done()] {
      if (--*left == 0) done(response);
    };
    for (const auto& [check, instances] : closed) runtime_.scheduler().forget(check, instances, one_done);
  }

  void operator()(const AddSilence& add) const {
    if (add.glob.empty() || add.length <= 0ms)
      throw std::runtime_error("a silence needs a glob and a duration above zero");
    const Silence silence{.id = new_silence_id(),
                          .glob = add.glob,
                          .starts = now_,
                          .ends = now_ + add.length,
                          .who = sanitized(add.who, longest_user_name),
                          .comment = sanitized(add.comment)};
    engine_.set_silence(silence, now_);
    Response response{.id = silence.id, .until = silence.ends};
    engine_.alerts().each([&](const Alert& alert) { response.count += silence.covers(alert) ? 1 : 0; });
    done()(response);
  }

  void operator()(const PutSilence& put) const {
    const SilenceIndex& silences = engine_.silences();
    const auto full = [&] {
      return silences.find(put.silence.id) == nullptr && silences.by_id().size() >= most_silences;
    };
    if (full()) engine_.forget_silences(now_);  // Expired silences make room.
    if (full())
      throw std::runtime_error(
          fmt::format("there are {} silences already, which is the limit", most_silences));
    engine_.set_silence(put.silence, now_);
    if (const Silence* old = silences.find(put.replaces)) engine_.end_silence(*old, now_);
    done()({.id = put.silence.id});
  }

  void operator()(const EndSilence& end) const {
    std::vector<Silence> found;
    for (const auto& [id, silence] : engine_.silences().by_id()) {
      if (!end.id.empty() && id.starts_with(end.id) && silence.ends > now_) found.push_back(silence);
    }
    if (found.size() != 1) {
      throw std::runtime_error(fmt::format("{} silence has the id \"{}\"; see `barkonce silence`",
                                           found.empty() ? "no" : "more than one", end.id));
    }
    engine_.end_silence(found.front(), now_);
    done()({.id = found.front().id});
  }

  void operator()(const RetryDead& retry) const { settle_dead(retry.id, true); }
  void operator()(const DropDead& drop) const { settle_dead(drop.id, false); }
  void operator()(const Report& report) const { apply_report(runtime_, report, done()); }
  void operator()(const PostAlerts& post) const { runtime_.intake().post(post, respond_); }

  void operator()(const RecordTest& test) const {
    Event event = test_event(engine_.rules().host, now_);
    event.id = test.id;
    engine_.events().number(event);
    runtime_.core().outbox().record_test(std::move(event), test.channel, test.credential, test.result, now_);
    done()({});
  }

  void operator()(const RunChecks& /*run*/) const {
    runtime_.scheduler().run_all([done = done()] { done({}); });
  }

  void operator()(const Flush& /*flush*/) const {
    runtime_.recorder().write_minor_changes();
    done()({});
  }

  void operator()(const SendPing& send) const {
    runtime_.scheduler().ping(send.check, send.ping, [&runtime = runtime_, done = done()] {
      runtime.recorder().write_checkpoints();
      done({});
    });
  }

  void operator()(const SetOwnAlert& set) const {
    runtime_.core().set_own_alert(set.key, set.problem, now_);
    done()({});
  }

  void operator()(const RaiseOwnAlert& raise) const {
    runtime_.core().raise_own_alert(raise.key, raise.finding, now_);
    done()({});
  }

 private:
  // Responds once the changes so far are stored. It may outlive the handler.
  Respond done() const {
    return [&runtime = runtime_, respond = respond_](Response response) {
      runtime.when_stored([respond, response = std::move(response)](bool stored) mutable {
        response.stored = stored;
        if (!stored) response.warning = not_stored;
        respond(std::move(response));
      });
    };
  }

  Response list_or_throw(std::vector<std::string> keys, const std::string& glob, const char* state) const {
    if (keys.empty()) {
      std::vector<std::string> firing;
      for (const Alert& alert : engine_.alerts().open()) {
        if (alert.state.on) firing.push_back(alert.key);
      }
      const auto guess = nearest(glob, firing);
      throw std::runtime_error(fmt::format("no alert that is {} matches \"{}\"{}", state, glob,
                                           guess ? fmt::format("; did you mean \"{}\"?", *guess) : ""));
    }
    const auto count = std::ssize(keys);
    keys.resize(std::min(keys.size(), most_listed));
    return {.alerts = std::move(keys), .count = count};
  }

  // Dead letters can be many and are seldom needed, so they are read from the disk, off the loop.
  void settle_dead(const std::string& id, bool retry) const {
    if (runtime_.store_failing())
      throw std::runtime_error("the store is failing, and the dead letters are in it");
    const auto found = std::make_shared<DeadLetters>();
    const auto collect = [found, id, retry](Store& store) {
      store.use([&](Database& database) { *found = collect_dead(database, id, retry); });
    };
    const auto settle = [found, retry, &runtime = runtime_, done = done()](const std::string& error) {
      if (!error.empty()) return done({.error = error});
      const Time now = runtime.now();
      Core& core = runtime.core();
      for (const auto& [dead, recovery] : found->events)
        retry ? core.retry(dead, recovery, now)
              : core.outbox().settle_dead(dead, delivery_rules::Dropped{}, now);
      done({.count = std::ssize(found->events) + found->jobs});
    };
    runtime_.recorder().add({collect, settle});
  }

  Runtime& runtime_;
  const Respond& respond_;
  Time now_ = runtime_.now();
  Engine& engine_ = runtime_.core().engine();
};

}  // namespace

Event test_event(const std::string& host, Time now) {
  return {.alert = alert_key(own::check, "test"),
          .host = host,
          .type = EventType::test,
          .severity = Severity::info,
          .finding = Finding{.summary = "This is a test message from barkonce."},
          .since = now,
          .at = now};
}

void handle(Runtime& runtime, const Remote& command, const Respond& respond) {
  std::visit(CommandHandler(runtime, respond), command);
}

void handle(Runtime& runtime, const Local& command, const Respond& respond) {
  std::visit(CommandHandler(runtime, respond), command);
}

}  // namespace barkonce::control
