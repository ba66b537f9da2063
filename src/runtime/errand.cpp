#include "barkonce/runtime/errand.hpp"

#include <fmt/format.h>

#include <csignal>
#include <thread>

#include "barkonce/model/json.hpp"

namespace barkonce {
namespace {

constexpr Duration lingering = 250ms;

const Destination* lacking_secrets(const Settings& settings) {
  const auto found = std::ranges::find(settings.destinations, false, &Destination::has_secrets);
  return found == settings.destinations.end() ? nullptr : &*found;
}

Json serve_one_order(const Settings& settings, const Json& order, Runtime::Mode mode) {
  World world;
  Loop& loop = world.loop();
  Runtime runtime(world, settings, mode);
  const Destination* mute = lacking_secrets(settings);
  std::optional<ControlSocket> control;
  std::vector<Loop::Handle> handles;
  Json result;
  if (mode == Runtime::Mode::once) {
    control.emplace(runtime);  // Its checks may themselves call `barkonce report`.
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
    runtime.finish([&](bool stored) {
      result.erase("warning");
      if (mute != nullptr && mode != Runtime::Mode::clerk && runtime.core().outbox().waiting() > 0) {
        result["warning"] = fmt::format(
            "channel {} lacks its secrets here, so its events wait in the outbox for `run` or `once`",
            mute->name);
      }
      if (!stored) result["error"] = "the store is failing, so this was not remembered";
      loop.stop();
    });
  });
  loop.run();
  return result;
}

}  // namespace

Json give_order(const Settings& settings, const Json& order, Runtime::Mode mode) {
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
