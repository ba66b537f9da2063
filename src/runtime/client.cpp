#include "barkonce/runtime/client.hpp"

#include <fmt/format.h>

#include <thread>

#include "barkonce/store/lock.hpp"
#include "barkonce/store/spare.hpp"
#include "local_users.hpp"
#include "one_shot.hpp"
#include "wire.hpp"

namespace barkonce {

std::optional<control::Response> ask_owner(const std::string& database, const control::Remote& command,
                                           Duration timeout) {
  MessageClient client(beside(database, ".sock"), timeout);
  if (const auto spare = client.connected() ? std::nullopt : find_spare(database))
    client = {beside(*spare, ".sock"), timeout};
  return client.connected() ? ask_through(client, command) : std::nullopt;
}

control::Response submit(const Settings& settings, const control::Remote& command) {
  const auto* report = std::get_if<control::Report>(&command);
  if (report != nullptr && !settings.knows_database) {
    if (auto response = report_to_running_owner(settings, *report)) return *response;
  }
  if (is_another_users(settings.database)) {
    if (auto response = report != nullptr ? report_as_local_user(settings, *report) : std::nullopt)
      return *response;
    // With no owner running, the files may just have the wrong owner. Alerts must then be sent all the same.
    const bool raises_alerts = report != nullptr || std::holds_alternative<control::RunChecks>(command);
    const bool can_send = std::ranges::any_of(settings.destinations, &Destination::has_secrets);
    if (!raises_alerts || !can_send || takes_local_reports(settings)) {
      const char* advice = report != nullptr
                               ? ", whose barkonce is not running, and the report could not be spooled"
                               : "; try sudo";
      return {.error = fmt::format("{} belongs to another user{}", settings.database, advice)};
    }
  }
  Duration timeout = 2min;
  for (const CheckSettings& check : settings.checks) timeout = std::max(timeout, 2 * check.timeout + 1min);
  const Duration deadline = steady_time() + timeout;
  for (int tries = 0; steady_time() < deadline; ++tries) {
    if (auto response = ask_owner(settings.database, command, timeout)) return *response;
    if (Lock lock(settings.database, Lock::owner); lock.try_take()) return run_one_shot(settings, command);
    std::this_thread::sleep_for(doubled(1ms, tries, 50ms));
  }
  return {.error = fmt::format("another barkonce has held {} for {}, and takes no orders", settings.database,
                               human_duration(timeout))};
}

}  // namespace barkonce
