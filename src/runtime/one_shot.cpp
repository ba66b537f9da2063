#include "one_shot.hpp"

#include <fmt/format.h>

#include <csignal>

#include "control_socket.hpp"
#include "deadman.hpp"
#include "local_users.hpp"

namespace barkonce {
namespace {

constexpr Duration socket_opens_after = 250ms;

Runtime::Role role_for(const control::Remote& command) {
  const auto* report = std::get_if<control::Report>(&command);
  const auto* test = std::get_if<control::RecordTest>(&command);
  // A command that only reduces messages should not make its user wait for a channel.
  const bool store_only =
      std::holds_alternative<control::Ack>(command) || std::holds_alternative<control::AddSilence>(command) ||
      std::holds_alternative<control::DropDead>(command) || (test != nullptr && !test->all_passed);
  return {.runs_checks = std::holds_alternative<control::RunChecks>(command),
          .sends = !store_only,
          .only_report = report != nullptr ? report->name : ""};
}

const Destination* lacking_secrets(const Settings& settings) {
  const auto found = std::ranges::find_if(
      settings.destinations, [](const Destination& each) { return !each.has_secrets && !each.disabled; });
  return found == settings.destinations.end() ? nullptr : &*found;
}

// A report that was taken is never an error, or `report --ok || report --fail` would raise a false alert.
void add_outcome(control::Response& response, const Runtime& runtime, bool durable) {
  response.warning.clear();
  const Settings& settings = runtime.settings();
  const bool waiting = runtime.outbox().waiting() > 0;
  if (runtime.store_failing())
    (runtime.role().runs_checks ? response.error : response.warning) = control::not_stored;
  if (const Destination* channel = lacking_secrets(settings);
      channel != nullptr && runtime.role().sends && waiting) {
    response.warning =
        fmt::format("channel {} lacks its secrets here, so its events wait in the outbox for `run` or `once`",
                    channel->name);
  }
  if (!settings.can_send() && waiting)
    response.warning = "no channel works, so events wait in the outbox; see `barkonce validate`";
  for (const CheckStatus* check : runtime.checks()) {
    if (check->stuck) response.error = fmt::format("check {} did not finish", check->settings.name);
  }
  if (!durable) response.error = "the store is failing, so this was not remembered";
}

}  // namespace

control::Response run_one_shot(const Settings& settings, const control::Remote& command) {
  IoServices io;
  Loop& loop = io.loop();
  const Runtime::Role role = role_for(command);
  Runtime runtime(io, settings, role);
  std::optional<ControlSocket> socket;
  std::optional<LocalUsers> local_users;
  std::vector<Loop::Handle> handles;
  control::Response outcome;
  if (role.runs_checks) {
    runtime.clean_up();
    socket.emplace(runtime);  // A check may itself call `barkonce report`.
    local_users.emplace(runtime);
    // Returning from the loop, unlike dying of the signal, ends the child processes that still run.
    for (const int signal : {SIGTERM, SIGINT}) {
      handles.push_back(loop.on_signal(signal, [&] {
        outcome = {.error = "interrupted"};
        loop.stop();
      }));
    }
  } else if (role.sends && lacking_secrets(settings) == nullptr) {
    // Other reports must not queue for the lock behind a channel that hangs.
    handles.push_back(loop.after(socket_opens_after, [&] { socket.emplace(runtime); }));
  }
  runtime.execute(command, [&](control::Response response) {
    outcome = std::move(response);
    runtime.drain([&](bool durable) {
      add_outcome(outcome, runtime, durable);
      role.runs_checks ? ping_deadman(runtime, [&] { loop.stop(); }) : loop.stop();
    });
  });
  loop.run();
  return outcome;
}

}  // namespace barkonce
