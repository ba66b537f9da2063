#include "barkonce/runtime/errand.hpp"

#include <fmt/format.h>

#include <csignal>
#include <thread>

#include "barkonce/model/json.hpp"
#include "barkonce/runtime/local_users.hpp"

namespace barkonce {
namespace {

constexpr Duration lingering = 250ms;

const Destination* lacking_secrets(const Settings& settings) {
  const auto found = std::ranges::find_if(
      settings.destinations, [](const Destination& each) { return !each.has_secrets && !each.disabled; });
  return found == settings.destinations.end() ? nullptr : &*found;
}

// What a command that was the owner must tell its caller. A report that was taken is no failure, or a
// script's `report --ok || report --fail` would raise a false alert.
void add_outcome(Json& result, Runtime& runtime, bool durable) {
  result.erase("warning");
  const Settings& settings = runtime.settings();
  const bool waiting = runtime.core().outbox().waiting() > 0;
  if (runtime.recorder().failing())
    result[runtime.mode() == Runtime::Mode::once ? "error" : "warning"] = Recorder::not_stored;
  if (const Destination* mute = lacking_secrets(settings);
      mute != nullptr && runtime.mode() != Runtime::Mode::clerk && waiting) {
    result["warning"] =
        fmt::format("channel {} lacks its secrets here, so its events wait in the outbox for `run` or `once`",
                    mute->name);
  }
  if (!settings.can_send() && waiting)
    result["warning"] = "no channel works, so events wait in the outbox; see `barkonce validate`";
  for (const auto* record : runtime.scheduler().records()) {
    if (record->stuck) result["error"] = fmt::format("check {} did not finish", record->settings.name);
  }
  if (!durable) result["error"] = "the store is failing, so this was not remembered";
}

Json serve_one_order(const Settings& settings, const Json& order, Runtime::Mode mode) {
  World world;
  Loop& loop = world.loop();
  Runtime runtime(world, settings, mode, member(order, "order") == "report" ? text_of(order.at("name")) : "");
  const Destination* mute = lacking_secrets(settings);
  std::optional<ControlSocket> control;
  std::optional<LocalUsers> local_users;
  std::vector<Loop::Handle> handles;
  Json result;
  if (mode == Runtime::Mode::once) {
    control.emplace(runtime);  // Its checks may themselves call `barkonce report`.
    local_users.emplace(runtime);
    // Leaving by the door ends the commands that still run.
    for (const int signal : {SIGTERM, SIGINT}) {
      handles.push_back(loop.on_signal(signal, [&] {
        result = {{"error", "interrupted"}};
        loop.stop();
      }));
    }
  } else if (mode == Runtime::Mode::errand && mute == nullptr) {
    // Other reports must not queue for the lock behind a channel that hangs.
    handles.push_back(loop.after(lingering, [&] { control.emplace(runtime); }));
  }
  obey(runtime, order, [&](Json reply) {
    result = std::move(reply);
    runtime.finish([&](bool durable) {
      add_outcome(result, runtime, durable);
      loop.stop();
    });
  });
  loop.run();
  return result;
}

}  // namespace

Json give_order(const Settings& settings, const Json& order, Runtime::Mode mode) {
  const bool report = member(order, "order") == "report";
  if (report && !settings.knows_database) {
    if (Json reply = report_to_running_owner(settings, order); !reply.is_null()) return reply;
  }
  if (is_another_users(settings.database)) {
    if (Json reply = report ? report_as_local_user(settings, order) : Json(); !reply.is_null()) return reply;
    // With no owner running, the files may just have the wrong owner. Then alerts must go all the same.
    const bool can_send = std::ranges::any_of(settings.destinations, &Destination::has_secrets);
    if ((!report && mode != Runtime::Mode::once) || !can_send || takes_local_reports(settings)) {
      return {{"error",
               fmt::format("{} belongs to another user{}", settings.database,
                           report ? ", whose barkonce is not running, and the report could not be spooled"
                                  : "; try sudo")}};
    }
  }
  Duration patience = 2min;
  for (const CheckSettings& check : settings.checks) patience = std::max(patience, 2 * check.timeout + 1min);
  const Duration deadline = steady_time() + patience;
  for (int tries = 0; steady_time() < deadline; ++tries) {
    if (Json reply = ask_owner(settings.database, order, patience); !reply.is_null()) return reply;
    if (Lock lock(settings.database, Lock::owner); lock.try_take())
      return serve_one_order(settings, order, mode);
    std::this_thread::sleep_for(doubled(1ms, tries, 50ms));
  }
  return {{"error", fmt::format("another barkonce has held {} for {}, and takes no orders", settings.database,
                                spoken(patience))}};
}

}  // namespace barkonce
