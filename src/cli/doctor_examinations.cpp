// How `doctor` tries a check or a channel.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "barkonce/runtime/places.hpp"
#include "doctor.hpp"

namespace barkonce::cli {
namespace {

constexpr Duration longest_wait = 10s;
constexpr const char* network_fix = "check its address, and this machine's network, proxy and certificates";

Remarks judge(const CheckResult& report, const std::string& name) {
  const auto fix = fmt::format("correct [check.{}], or let barkonce's user reach what it names", name);
  if (report.blind) return {{Remark::problem, *report.blind, fix}};
  std::map<std::string_view, const Observation*> latest;
  for (const Observation& each : report.observations) latest[each.instance] = &each;
  Remarks remarks;
  for (const auto& [instance, seen] : latest) {
    if (seen->verdict == Verdict::unknown) remarks.push_back({Remark::problem, seen->finding.summary, fix});
    if (seen->verdict == Verdict::failing)
      remarks.push_back({Remark::note, "failing now: " + seen->finding.summary});
  }
  return remarks;
}

bool reaches_anyone(const Policy& policy, const Settings& settings) {
  return !policy.escalate.empty() || std::ranges::any_of(settings.destinations, [&](const Destination& each) {
    return std::ranges::count(policy.notify, each.name) > 0 && each.policy.min_severity <= policy.severity;
  });
}

void connect(IoServices& io, Request request, const Examination::Done& done) {
  request.connect_only = true;
  request.timeout = longest_wait;
  io.fetch(std::move(request), [done](const Reply& reply) {
    done({reply.error.empty() ? Remark{Remark::ok, "connects; only a real request can prove the rest"}
                              : Remark{Remark::problem, reply.error, network_fix}});
  });
}

Remark find_program(const Command& command) {
  const std::string& program = command.arguments.front();
  const std::string path = program.find('/') == std::string::npos ? environment("PATH") : command.directory;
  for (const auto folder : split(path, ':')) {
    if (access((std::filesystem::path(folder) / program).c_str(), X_OK) == 0) return {};
  }
  return {Remark::problem, program + " is missing or may not be run", "install it, or correct `command`"};
}

Remark judge(const Outcome& outcome, const std::string& name) {
  if (outcome.result == Result::delivered) return {Remark::ok, "the service accepts its settings"};
  const auto text =
      outcome.status != 0 ? fmt::format("status {}: {}", outcome.status, outcome.error) : outcome.error;
  if (outcome.result == Result::transient) return {Remark::problem, text, network_fix};
  return {
      Remark::problem, text,
      fmt::format(outcome.result == Result::account
                      ? fmt::runtime("the service refuses the token or URL of [channel.{}]: get a new one")
                      : fmt::runtime("correct the chat or address in [channel.{}]; a bot must be in its "
                                     "chat, and be allowed to write there"),
                  name)};
}

// Where a service has no harmless request, it goes as far as it can towards sending a message.
void try_channel(IoServices& io, const Destination& to, const Examination::Done& done) {
  if (auto dry_run = to.channel->dry_run())
    return run_trial(io, std::move(*dry_run),
                     [&to, done](const Outcome& outcome) { done({judge(outcome, to.name)}); });
  const Event event = control::test_event("", wall_time());
  const auto payloads = to.channel->render({.events = {&event}, .now = event.at});
  if (payloads.empty()) return done({});
  if (const auto* request = std::get_if<Request>(&payloads.front())) return connect(io, *request, done);
  if (const auto* command = std::get_if<Command>(&payloads.front())) return done({find_program(*command)});
  done({{Remark::note, "it only prints to standard output, which for a service is the journal"}});
}

}  // namespace

void run_trial(IoServices& io, DryRun dry_run, const std::function<void(const Outcome&)>& done) {
  if (!dry_run.request) return done(dry_run.outcome);
  dry_run.request->timeout = longest_wait;
  io.fetch(std::move(*dry_run.request), [&io, next = std::move(dry_run.next), done](const Reply& reply) {
    run_trial(io, next(reply), done);
  });
}

Examination examine_check(const CheckSettings& check, const Settings& settings) {
  const bool heard = reaches_anyone(settings.rules.policy(check.name), settings);
  const auto run = [&check, heard](IoServices& io, const Examination::Done& done) {
    const auto problems = std::make_shared<std::vector<Problem>>();
    io.loop().offload([own = check.check, problems] { *problems = own->diagnose(); },
                      [&, problems, heard, done] {
                        Remarks remarks;
                        for (const auto& [problem, fix] : *problems)
                          remarks.push_back({Remark::problem, problem, fix});
                        if (!remarks.empty()) return done(remarks);
                        check.check->start({.io = io, .daemon = false, .wake = [] {}});
                        check.check->run(io, {wall_time(), check.timeout},
                                         [&check, heard, done](const CheckResult& report) {
                                           Remarks seen = judge(report, check.name);
                                           if (!heard)
                                             seen.push_back({Remark::note, "no channel takes its alerts",
                                                             "see `notify` and `min_severity`"});
                                           done(seen);
                                         });
                      });
  };
  return {"check " + check.name, check.timeout, run};
}

Examination examine_channel(const Destination& destination, const ChannelHealth& health) {
  const bool ailing = health.settings == destination.settings && health.state(wall_time()) != "ok";
  const auto run = [&destination, ailing, error = health.error](IoServices& io,
                                                                const Examination::Done& done) {
    try_channel(io, destination, [&destination, ailing, error, done](Remarks remarks) {
      if (ailing && std::ranges::count(remarks, Remark::problem, &Remark::kind) == 0) {
        remarks = {
            {Remark::problem, "its last message failed: " + error,
             "once that is mended, `barkonce test " + shell_word(destination.name) + "` sends what waits"}};
      }
      done(remarks);
    });
  };
  return {"channel " + destination.name, longest_wait, run};
}

Examination examine_deadman(const Deadman& deadman) {
  return {"deadman", longest_wait,
          [&deadman](IoServices& io, const Examination::Done& done) { connect(io, deadman.ping, done); }};
}

}  // namespace barkonce::cli
