#include "chat_poller.hpp"

#include <spdlog/spdlog.h>

#include "barkonce/model/text.hpp"
#include "barkonce/runtime/status.hpp"

namespace barkonce {
namespace {

constexpr Duration button_silence = 1h;
constexpr Duration shortest_poll = 200ms;  // A proxy may answer a long poll at once.

std::string status_text(const Engine& engine, Time now) {
  constexpr std::size_t most = 30;
  const auto all = status_rows(engine, now);
  std::vector<std::string> lines;
  for (const StatusRow& row : all) {
    if (row.state == "ok") continue;
    lines.push_back(fmt::format(
        "{}: {} for {}{}. {}", row.alert, row.state, human_duration(now - row.since),
        row.suppressed_by ? fmt::format(" (held: {})", name_of(*row.suppressed_by)) : "", row.summary));
  }
  if (all.empty() && engine.rules().checks.empty())
    return fmt::format("barkonce has no checks on {}, and nothing has reported to it.", engine.rules().host);
  if (lines.empty()) return fmt::format("All is ok on {}.", engine.rules().host);
  const auto count = lines.size();
  lines.resize(std::min(count, most));
  return fmt::format("{} of {} not ok on {}:\n{}", count, all.size(), engine.rules().host,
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
  // The alert about a poller that was removed must be closed here, since nothing else would close it.
  for (const Alert* alert : runtime.engine().alerts().all()) {
    const auto about = [&](const auto& poller) {
      return alert->key == std::string(own::failed_buttons) + poller->destination_.name;
    };
    if (alert->key.starts_with(own::failed_buttons) && std::ranges::none_of(pollers, about)) {
      runtime.core().set_own_alert(alert->key, std::nullopt, runtime.now());
    }
  }
}

void ChatPoller::poll() {
  const Request request =
      destination_.channel->inbox()->poll(runtime_.core().checkpoint(checkpoint_name(destination_)));
  runtime_.io().fetch(request, [weak = weak_from_this()](const Reply& reply) {
    if (const auto alive = weak.lock()) alive->read(reply);
  });
}

void ChatPoller::read(const Reply& reply) {
  Core& core = runtime_.core();
  const std::string name = checkpoint_name(destination_);
  const auto updates = destination_.channel->inbox()->read(
      reply, core.checkpoint(name), core.outbox().channels().find(destination_.name)->health.checkpoint);
  const std::string alert = std::string(own::failed_buttons) + destination_.name;
  if (updates.conflict) {
    // Further polls would disturb the other program that uses this bot, which may be a service that we watch.
    stopped_ = true;
    spdlog::error("channel {} stopped polling for its buttons: {}", destination_.name, updates.outcome.error);
    core.set_own_alert(alert,
                       Finding{.summary = updates.outcome.error,
                               .headline = fmt::format("The buttons of {} do not work", destination_.name)},
                       runtime_.now());
    return runtime_.changed();
  }

  Duration wait = updates.commands.empty() ? shortest_poll - reply.elapsed : 0ms;
  if (updates.outcome.result == Result::delivered) {
    failures_ = 0;
    core.set_own_alert(alert, std::nullopt, runtime_.now());
    for (const ChatCommand& command : updates.commands) execute(command);
    core.set_checkpoint(name, updates.position, !updates.commands.empty());
  } else {
    if (++failures_ == 1)
      spdlog::warn("channel {} cannot poll for its buttons: {}", destination_.name, updates.outcome.error);
    const Duration pause = updates.outcome.result == Result::transient
                               ? backoff({.max = 1min}, failures_, random_jitter())
                               : account_halt;
    wait = std::max(pause, updates.outcome.retry_after.value_or(0ms));
  }
  // The next poll acknowledges these commands to the service, so it waits until they are stored.
  runtime_.when_stored([weak = weak_from_this(), wait](bool /*stored*/) {
    if (const auto alive = weak.lock())
      alive->pause_ = alive->runtime_.loop().after(wait, [self = alive.get()] { self->poll(); });
  });
}

void ChatPoller::execute(const ChatCommand& command) {
  const Engine& engine = runtime_.engine();
  if (command.kind == ChatCommand::Kind::refused) return answer(command, "You may not give orders here.");
  if (command.kind == ChatCommand::Kind::status) return answer(command, status_text(engine, runtime_.now()));

  const auto& open = engine.alerts().open();
  const auto found = std::ranges::find_if(
      open, [&](const Alert& alert) { return alert.state.on && alert.firing_id == command.firing_id; });
  if (found == open.end()) return answer(command, "That alert is over.");
  const auto confirm = [&](std::string text) {
    return [weak = weak_from_this(), command, text = std::move(text)](const control::Response& /*response*/) {
      if (const auto alive = weak.lock()) alive->answer(command, text);
    };
  };
  const std::string glob = glob_for(found->key);
  if (command.kind == ChatCommand::Kind::ack)
    return runtime_.execute(control::Ack{glob, command.who}, confirm("Acknowledged: no more reminders."));
  runtime_.execute(control::AddSilence{glob, button_silence, command.who},
                   confirm(fmt::format("Silenced for {}.", human_duration(button_silence))));
}

void ChatPoller::answer(const ChatCommand& command, const std::string& text) {
  runtime_.io().fetch(destination_.channel->inbox()->answer(command, text), [](const Reply& reply) {
    if (const auto outcome = classify_reply(reply); outcome.result != Result::delivered)
      spdlog::warn("cannot answer in the chat: {}", outcome.error);
  });
}

}  // namespace barkonce
