#include "local_users.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <thread>

#include "barkonce/model/crypto.hpp"
#include "barkonce/runtime/client.hpp"
#include "barkonce/runtime/places.hpp"
#include "barkonce/store/lock.hpp"
#include "report_spool.hpp"
#include "wire.hpp"

namespace barkonce {
namespace {

constexpr std::size_t connections_per_user = 8;
constexpr Duration report_timeout = 1min;

// The address derives from the configuration's path, since a user may be unable to read the database's.
// Containers can share a network and a path, so the folder is identified by its device and inode.
std::string public_address(const Settings& settings) {
  const auto file = beside(std::filesystem::absolute(settings.file), "");
  struct stat folder {};
  stat(file.parent_path().c_str(), &folder);
  return fmt::format("@barkonce/{}-{}-{}", folder.st_dev, folder.st_ino,
                     hex(sha256(file.filename().string()).substr(0, 8)));
}

bool is_system_configuration(const Settings& settings) {
  std::error_code unreadable;
  return settings.file == system_configuration ||
         std::filesystem::equivalent(settings.file, system_configuration, unreadable);
}

// Anyone can listen on an abstract address, so a report goes only to an owner of barkonce's files.
std::optional<MessageClient> connect_publicly(const Settings& settings) {
  MessageClient client(public_address(settings), report_timeout);
  const auto owns = [&](const std::filesystem::path& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && status.st_uid == client.peer();
  };
  const auto database = beside(settings.database, "");
  const bool trusted =
      client.connected() && (client.peer() == 0 || client.peer() == geteuid() || owns(settings.file) ||
                             owns(database) || owns(database.parent_path()) || owns(system_state_folder));
  return trusted ? std::optional(std::move(client)) : std::nullopt;
}

std::optional<control::Report> report_in(const std::string& request) try {
  return std::get<control::Report>(control::decode_command(request));
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace

LocalUsers::LocalUsers(Runtime& runtime)
    : runtime_(runtime),
      server_(runtime.loop(), connections_per_user,
              [this](uid_t peer, const std::string& request, const auto& reply) {
                if (!runtime_.stopping())
                  handle_report(peer, request,
                                [reply](const control::Response& response) { reply(encode(response)); });
              }) {
  renew();
}

void LocalUsers::renew() {
  const Settings& settings = runtime_.settings();
  const std::string address = public_address(settings);
  std::optional<Finding> problem;
  if (!server_.listens_on(address) && !server_.listen(address) && errno == EADDRINUSE &&
      settings.local_users) {
    problem = {.summary = fmt::format("another program listens on the Unix socket {}", address),
               .headline = "barkonce cannot take the reports of other users",
               .command = "ss -xlp | grep @barkonce"};
  }
  runtime_.core().set_own_alert(std::string(own::local_users), problem, runtime_.now());
  if (is_system_configuration(settings)) handle_spooled();
  runtime_.changed();
}

void LocalUsers::handle_report(uid_t user, const std::string& request, const control::Respond& respond) {
  // Our own user and root come this way when their copy of the configuration does not lead to the database.
  const bool trusted = user == 0 || user == geteuid();
  auto report = trusted || runtime_.settings().local_users ? report_in(request) : std::nullopt;
  if (!report)
    return respond(
        {.error = "other users may only report their own jobs, and only if `local_users` is true"});
  if (!trusted) report->user = user_name(user);
  runtime_.execute(*report, respond);
}

void LocalUsers::handle_spooled() {
  for (const SpooledReport& report : claim_spooled_reports(system_spool_folder, storing_)) {
    storing_.insert(report.path);
    handle_report(report.user, report.text,
                  [this, path = report.path](const control::Response& /*response*/) {
                    ::unlink(path.c_str());
                    storing_.erase(path);
                  });
  }
}

bool takes_local_reports(const Settings& settings) { return connect_publicly(settings).has_value(); }

std::optional<control::Response> report_to_running_owner(const Settings& settings,
                                                         const control::Report& report) {
  const Duration deadline = steady_time() + report_timeout;
  for (int tries = 0; steady_time() < deadline; ++tries) {
    const auto client = connect_publicly(settings);
    if (!client) break;
    if (auto response = ask_through(*client, report)) return response;
    std::this_thread::sleep_for(doubled(1ms, tries, 200ms));
  }
  return std::nullopt;
}

std::optional<control::Response> report_as_local_user(const Settings& settings,
                                                      const control::Report& report) {
  if (auto response = report_to_running_owner(settings, report)) return response;
  if (!settings.local_users)
    return control::Response{.error = "this barkonce takes no reports from other users; see `local_users`"};
  const std::string subject = fmt::format("{} {}", report.ok, report.name);
  if (!is_system_configuration(settings) || !spool_report(system_spool_folder, subject, encode(report)))
    return std::nullopt;
  return control::Response{
      .warning = report.ok ? "" : "barkonce is not running, so this report waits for its next run"};
}

}  // namespace barkonce
