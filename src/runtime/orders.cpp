#include "barkonce/runtime/orders.hpp"

#include <fmt/format.h>

#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/store/history.hpp"
#include "barkonce/store/ledger.hpp"

namespace barkonce {

BARKONCE_STORED(Cause, kind, line)
BARKONCE_STORED(Finding, summary, headline, detail, command, cause)
BARKONCE_STORED(Outcome, result, status, error)
BARKONCE_STORED(Answer, outcome, memory)

namespace {

struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Call {
  Runtime& runtime;
  const Json& order;
  Replier done;  // Replies once the changes are stored.
  Time now = runtime.now();
  Alerts& alerts = runtime.core().alerts();

  std::string text(const char* key) const { return text_of(member(order, key)); }
  std::string who() const { return quotable(text("who"), 100); }
  std::string glob() const { return order.contains("key") ? glob_for(text("key")) : text("glob"); }
};

Json listing(const Call& call, std::vector<std::string> keys, const char* state) {
  constexpr std::size_t most_listed = 100;
  if (keys.empty()) {
    std::vector<std::string> open;
    for (const Alert* alert : call.alerts.all()) {
      if (alert->state.on) open.push_back(alert->key);
    }
    const auto guess = nearest(call.glob(), open);
    throw Refusal(fmt::format("no alert that is {} matches \"{}\"{}", state, call.glob(),
                              guess ? fmt::format("; did you mean \"{}\"?", *guess) : ""));
  }
  const auto count = keys.size();
  keys.resize(std::min(count, most_listed));
  return {{"alerts", keys}, {"count", count}};
}

void ack(const Call& call) {
  call.done(listing(call, call.alerts.acknowledge(call.glob(), call.who(), call.now), "ON"));
}

void resolve(const Call& call) {
  const auto keys = call.alerts.resolve(call.glob(), call.who(), call.now);
  const Json reply = listing(call, keys, "ON or pending");
  for (const auto& key : keys) {
    const Alert& alert = *call.alerts.find(key);
    call.runtime.scheduler().forget(std::string(alert.check()), std::string(alert.instance()));
  }
  call.done(reply);
}

void silence(const Call& call) {
  const Silence silence{.id = new_silence_id(),
                        .glob = call.glob(),
                        .starts = call.now,
                        .ends = call.now + call.order.at("for").get<Duration>(),
                        .who = call.who(),
                        .comment = quotable(call.text("comment"))};
  if (silence.glob.empty() || silence.ends <= silence.starts)
    throw Refusal("a silence needs a glob and a duration above zero");
  call.alerts.set_silence(silence, call.now);
  const auto count =
      std::ranges::count_if(call.alerts.all(), [&](const Alert* alert) { return silence.covers(*alert); });
  call.done({{"id", silence.id}, {"glob", silence.glob}, {"until", rfc3339(silence.ends)}, {"count", count}});
}

void unsilence(const Call& call) {
  const std::string id = call.text("id");
  std::vector<Silence> found;
  for (const auto& [each, silence] : call.alerts.silences()) {
    if (!id.empty() && each.starts_with(id) && silence.ends > call.now) found.push_back(silence);
  }
  if (found.size() != 1)
    throw Refusal(fmt::format("{} silence has the id \"{}\"; see `barkonce silence`",
                              found.empty() ? "no" : "more than one", id));
  call.alerts.end_silence(found.front(), call.now);
  call.done({{"id", found.front().id}});
}

struct DeadLetters {
  std::vector<std::pair<Consignment, std::optional<Event>>> events;  // Each with its recovery.
  std::size_t jobs = 0;
  std::string error;
};

// Those of jobs are in the ledger alone, so they are settled here and now.
DeadLetters collect_dead(const std::string& path, const std::string& id, bool retry) try {
  Database database(path, Database::Access::write);
  DeadLetters found;
  read_dead(database, [&](const Consignment& dead) {
    if (id.empty() || dead.event.id == id) found.events.emplace_back(dead, recovery_of(database, dead.event));
  });
  Ledger ledger(database);
  for (const JobLetter& letter : ledger.letters()) {
    if (!id.empty() && letter.id != id) continue;
    ++found.jobs;
    ledger.remove(letter, retry);
  }
  if (found.events.empty() && found.jobs == 0 && !id.empty())
    found.error = fmt::format("there is no dead letter {}; see `barkonce dead`", id);
  return found;
} catch (const StoreError& error) {
  return {.error = error.what()};
}

// Dead letters are many and seldom wanted, so they are read from the disk, off the loop.
void settle_dead(const Call& call, bool retry) {
  const auto found = std::make_shared<DeadLetters>();
  call.runtime.world().loop().offload([found, path = call.runtime.settings().database, id = call.text("id"),
                                       retry] { *found = collect_dead(path, id, retry); },
                                      [found, retry, &runtime = call.runtime, done = call.done] {
                                        if (!found->error.empty()) return done({{"error", found->error}});
                                        const Time now = runtime.now();
                                        Core& core = runtime.core();
                                        for (const auto& [dead, recovery] : found->events)
                                          retry ? core.retry(dead, recovery, now)
                                                : core.outbox().drop(dead, now);
                                        done({{"count", found->events.size() + found->jobs}});
                                      });
}

// Of a job's whole output, the most telling line stands for the rest.
Finding failure_in(const Call& call, const std::string& name, const std::string& message) {
  constexpr std::size_t brief = 200;
  if (message.empty()) return {.summary = name + " reported a failure"};
  const auto last_line = message.rfind('\n');
  const bool whole = message.size() <= brief || last_line == std::string::npos;
  Finding finding{.summary = quotable(whole ? message : message.substr(last_line + 1))};
  // Compiling the cause rules takes longer than all the rest of a report, and most reports are repeats.
  const Alert* known = call.alerts.find(name);
  if (whole && known != nullptr && known->state.open() && known->finding().summary == finding.summary)
    return known->finding();

  const Diagnosis diagnosis = call.runtime.settings().causes.diagnose(message, std::nullopt);
  if (!whole && !diagnosis.cause.line.empty()) finding.summary = diagnosis.cause.line;
  if (diagnosis.cause.kind != CauseClass::unknown) {
    finding.cause = diagnosis.cause;
    if (diagnosis.cause.line == finding.summary) finding.detail = diagnosis.advice;
  }
  return finding;
}

void report(const Call& call) {
  const std::string name = call.text("name");
  Observation observation{.verdict = call.order.at("ok") == true ? Verdict::ok : Verdict::failing,
                          .finding = call.order.at("finding"),
                          .severity = member(call.order, "severity").get<std::optional<Severity>>()};
  if (call.order.contains("message")) {
    const std::string message = call.text("message");
    observation.finding =
        observation.verdict == Verdict::ok ? Finding{.summary = message} : failure_in(call, name, message);
  }
  Scheduler& scheduler = call.runtime.scheduler();
  if (const auto* record = scheduler.find(std::string(check_of(name)))) {
    if (!record->settings.check->takes_pings() || name != record->settings.name) {
      throw Refusal(fmt::format("\"{}\" is a {} check, which barkonce runs itself; report under another name",
                                record->settings.name, record->settings.kind));
    }
    const Ping ping{observation.verdict == Verdict::ok ? Ping::Kind::success : Ping::Kind::failure,
                    quotable(observation.finding.summary)};
    return scheduler.ping(name, ping, [done = call.done] { done(Json::object()); });
  }
  if (const auto full = call.alerts.no_room(); full && call.alerts.find(name) == nullptr)
    throw Refusal(*full);
  call.alerts.push({.key = name, .observation = std::move(observation)}, call.now);
  call.done(Json::object());
}

void tested(const Call& call) {
  Event event = test_event(call.alerts.rules().host, call.now);
  event.id = call.text("id");
  call.alerts.enter(event);
  call.runtime.core().outbox().tested(std::move(event), call.text("channel"), call.text("credential"),
                                      call.order.at("answer"), call.now);
  call.done(Json::object());
}

void once(const Call& call) {
  call.runtime.scheduler().run_all([done = call.done] { done(Json::object()); });
}

void flush(const Call& call) {
  call.runtime.recorder().write_minor_changes();
  call.done(Json::object());
}

constexpr std::array<std::pair<std::string_view, void (*)(const Call&)>, 10> orders{{
    {"ack", ack},
    {"resolve", resolve},
    {"silence", silence},
    {"unsilence", unsilence},
    {"retry", [](const Call& call) { settle_dead(call, true); }},
    {"drop", [](const Call& call) { settle_dead(call, false); }},
    {"report", report},
    {"tested", tested},
    {"once", once},
    {"flush", flush},
}};

}  // namespace

Event test_event(const std::string& host, Time now) {
  return {.type = EventType::test,
          .alert = alert_key(own::check, "test"),
          .host = host,
          .severity = Severity::info,
          .finding = {.summary = "This is a test message from barkonce."},
          .since = now,
          .at = now};
}

Json report_order(const std::string& name, const Observation& observation) {
  return {{"order", "report"},
          {"name", name},
          {"ok", observation.verdict == Verdict::ok},
          {"finding", observation.finding},
          {"severity", observation.severity}};
}

Json tested_order(const Event& event, const Destination& destination, const Answer& answer) {
  return {{"order", "tested"},
          {"id", event.id},
          {"channel", destination.name},
          {"credential", destination.credential},
          {"answer", answer}};
}

void obey(Runtime& runtime, const Json& order, const Replier& reply) {
  const Replier done = [&runtime, reply](Json result) {
    runtime.when_stored([reply, result = std::move(result)](bool stored) mutable {
      if (!stored) result["warning"] = Recorder::not_stored;
      reply(std::move(result));
    });
  };
  try {
    const auto* found =
        std::ranges::find(orders, text_of(member(order, "order")), &decltype(orders)::value_type::first);
    if (found == orders.end())
      throw Refusal("the running barkonce does not know this order; restart it if it was upgraded");
    found->second({runtime, order, done});
  } catch (const std::exception& refusal) {
    runtime.changed();
    reply({{"error", refusal.what()}});
  }
}

}  // namespace barkonce
