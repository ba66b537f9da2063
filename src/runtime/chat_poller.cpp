#include "chat_poller.hpp"

#include <spdlog/spdlog.h>

#include "barkonce/model/json.hpp"
#include "barkonce/runtime/orders.hpp"
#include "barkonce/runtime/status.hpp"

namespace barkonce {
namespace {

constexpr Duration button_silence = 1h;
constexpr Duration shortest_poll = 200ms;  // A proxy may answer a long poll at once.

std::string status_text(const Alerts& alerts, Time now) {
  constexpr std::size_t most = 30;
  const auto all = status_rows(alerts, now);
  std::vector<std::string> lines;
  for (const StatusRow& row : all) {
    if (row.state == "ok") continue;
    lines.push_back(fmt::format("{}: {} for {}{}. {}", row.alert, row.state, spoken(now - row.since),
                                row.held ? fmt::format(" (held: {})", name_of(*row.held)) : "", row.summary));
  }
  if (all.empty() && alerts.rules().checks.empty())
    return fmt::format("barkonce has no checks on {}, and nothing has reported to it.", alerts.rules().host);
  if (lines.empty()) return fmt::format("All is ok on {}.", alerts.rules().host);
  const auto count = lines.size();
  lines.resize(std::min(count, most));
  return fmt::format("{} of {} not ok on {}:\n{}", count, all.size(), alerts.rules().host,
                     fmt::join(lines, "\n"));
}

}  // namespace

void ChatPoller::configure(std::vector<std::shared_ptr<ChatPoller>>& pollers, Runtime& runtime) {
  const auto old = std::exchange(pollers, {});
  for (const Destination& destination : runtime.settings().destinations) {
    if (!destination.takes_commands) continue;
    const auto kept = std::ranges::find_if(old, [&](const auto& poller) {
      return !poller->stopped_ && poller->destination_.name == destination.name &&
             poller->destination_.settings == destination.settings;
    });
    pollers.push_back(kept != old.end() ? *kept : std::make_shared<ChatPoller>(runtime, destination));
    if (kept == old.end()) pollers.back()->poll();
  }
  // An alert about buttons that are no longer wanted would never end.
  for (const Alert* alert : runtime.core().alerts().all()) {
    const auto about = [&](const auto& poller) {
      return alert->key == std::string(own::deaf_chat) + poller->destination_.name;
    };
    if (alert->key.starts_with(own::deaf_chat) && std::ranges::none_of(pollers, about)) {
      runtime.core().judge_self(alert->key, std::nullopt, runtime.now());
    }
  }
}

void ChatPoller::poll() {
  const Request request =
      destination_.channel->inbox()->poll(runtime_.core().checkpoint(memory_of(destination_)));
  runtime_.world().fetch(request, [weak = weak_from_this()](const Reply& reply) {
    if (const auto alive = weak.lock()) alive->read(reply);
  });
}

void ChatPoller::read(const Reply& reply) {
  Core& core = runtime_.core();
  const std::string owner = memory_of(destination_);
  const auto mail = destination_.channel->inbox()->read(
      reply, core.checkpoint(owner), core.outbox().port(destination_.name)->health.checkpoint);
  const std::string alert = std::string(own::deaf_chat) + destination_.name;
  if (mail.conflict) {
    // Polling on would keep disturbing the other program, which may be the very gateway that we watch.
    stopped_ = true;
    spdlog::error("channel {} stopped polling for its buttons: {}", destination_.name, mail.outcome.error);
    core.judge_self(alert,
                    Finding{.summary = mail.outcome.error,
                            .headline = fmt::format("The buttons of {} do not work", destination_.name)},
                    runtime_.now());
    return runtime_.changed();
  }

  Duration wait = mail.commands.empty() ? shortest_poll - reply.elapsed : 0ms;
  if (mail.outcome.result == Result::delivered) {
    failures_ = 0;
    core.judge_self(alert, std::nullopt, runtime_.now());
    for (const ChatCommand& order : mail.commands) carry_out(order);
    core.remember(owner, mail.position, !mail.commands.empty());
  } else {
    if (++failures_ == 1)
      spdlog::warn("channel {} cannot poll for its buttons: {}", destination_.name, mail.outcome.error);
    const Duration pause = mail.outcome.result == Result::transient
                               ? backoff({.max = 1min}, failures_, random_jitter())
                               : account_halt;
    wait = std::max(pause, mail.outcome.retry_after.value_or(0ms));
  }
  // The next poll makes the service forget these orders.
  runtime_.when_stored([weak = weak_from_this(), wait](bool /*stored*/) {
    if (const auto alive = weak.lock())
      alive->pause_ = alive->runtime_.world().loop().after(wait, [self = alive.get()] { self->poll(); });
  });
}

void ChatPoller::carry_out(const ChatCommand& order) {
  const Alerts& alerts = runtime_.core().alerts();
  if (order.kind == ChatCommand::Kind::refused) return answer(order, "You may not give orders here.");
  if (order.kind == ChatCommand::Kind::status) return answer(order, status_text(alerts, runtime_.now()));

  const auto all = alerts.all();
  const auto found = std::ranges::find_if(
      all, [&](const Alert* alert) { return alert->state.on && alert->incident == order.incident; });
  if (found == all.end()) return answer(order, "That alert is over.");
  const bool ack = order.kind == ChatCommand::Kind::ack;
  obey(runtime_,
       {{"order", ack ? "ack" : "silence"},
        {"key", (*found)->key},
        {"who", order.who},
        {"for", button_silence}},
       [weak = weak_from_this(), order, ack](const Json& /*reply*/) {
         if (const auto alive = weak.lock()) {
           alive->answer(order, ack ? "Acknowledged: no more reminders."
                                    : fmt::format("Silenced for {}.", spoken(button_silence)));
         }
       });
}

void ChatPoller::answer(const ChatCommand& order, const std::string& text) {
  runtime_.world().fetch(destination_.channel->inbox()->answer(order, text), [](const Reply& reply) {
    if (const auto outcome = classify_reply(reply); outcome.result != Result::delivered)
      spdlog::warn("cannot answer in the chat: {}", outcome.error);
  });
}

}  // namespace barkonce
