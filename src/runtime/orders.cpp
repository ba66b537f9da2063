#include "barkonce/runtime/orders.hpp"

#include <fmt/format.h>

#include "order_call.hpp"

namespace barkonce {

BARKONCE_STORED(Outcome, result, status, error)
BARKONCE_STORED(SendResult, outcome, checkpoint)

namespace orders {
namespace {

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
  std::map<std::string, std::set<std::string>> closed;
  for (const auto& key : keys) closed[std::string(check_of(key))].emplace(instance_of(key));
  // The answer waits until no check can bring them back with what it has read or not yet saved.
  const auto left = std::make_shared<std::size_t>(closed.size());
  const Task forgotten = [left, reply, done = call.done] {
    if (--*left == 0) done(reply);
  };
  call.runtime.changed();
  for (const auto& [check, instances] : closed) call.runtime.scheduler().forget(check, instances, forgotten);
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
  int count = 0;
  call.alerts.each([&](const Alert& alert) { count += silence.covers(alert) ? 1 : 0; });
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

constexpr std::array<std::pair<std::string_view, void (*)(const Call&)>, 10> by_name{{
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
}  // namespace orders

Event test_event(const std::string& host, Time now) {
  return {.type = EventType::test,
          .alert = alert_key(own::check, "test"),
          .host = host,
          .severity = Severity::info,
          .finding = {.summary = "This is a test message from barkonce."},
          .since = now,
          .at = now};
}

Json tested_order(const Event& event, const Destination& destination, const SendResult& answer) {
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
    using orders::by_name;
    const auto* found =
        std::ranges::find(by_name, text_of(member(order, "order")), &decltype(by_name)::value_type::first);
    if (found == by_name.end())
      throw orders::Refusal("the running barkonce does not know this order; restart it if it was upgraded");
    found->second({runtime, order, done});
  } catch (const std::exception& refusal) {
    runtime.changed();
    reply({{"error", refusal.what()}});
  }
}

}  // namespace barkonce
