// The probes of `doctor`.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "barkonce/runtime/commands.hpp"
#include "barkonce/runtime/places.hpp"
#include "doctor.hpp"

namespace barkonce::cli {
namespace {

constexpr Duration probe_timeout = 10s;
constexpr const char* network_fix = "check its address, and this machine's network, proxy and certificates";

Diagnostics assess(const CheckResult& result, const std::string& name) {
  const auto fix = fmt::format("correct [check.{}], or let barkonce's user reach what it names", name);
  if (result.blind) return {{Diagnostic::problem, *result.blind, fix}};
  std::map<std::string_view, const Observation*> latest;
  for (const Observation& each : result.observations) latest[each.instance] = &each;
  Diagnostics diagnostics;
  for (const auto& [instance, observation] : latest) {
    if (observation->verdict == Verdict::unknown)
      diagnostics.push_back({Diagnostic::problem, observation->finding.summary, fix});
    if (observation->verdict == Verdict::failing)
      diagnostics.push_back({Diagnostic::note, "failing now: " + observation->finding.summary});
  }
  return diagnostics;
}

bool reaches_anyone(const Policy& policy, const Settings& settings) {
  return !policy.escalate.empty() || std::ranges::any_of(settings.destinations, [&](const Destination& each) {
    return std::ranges::count(policy.notify, each.name) > 0 && each.policy.min_severity <= policy.severity;
  });
}

void run_check(IoServices& io, const CheckSettings& check, bool routed, const Probe::Done& done) {
  check.check->start({.io = io, .daemon = false, .wake = [] {}});
  check.check->run(io, {wall_time(), check.timeout}, [&check, routed, done](const CheckResult& result) {
    Diagnostics diagnostics = assess(result, check.name);
    if (!routed)
      diagnostics.push_back(
          {Diagnostic::note, "no channel takes its alerts", "see `notify` and `min_severity`"});
    done(diagnostics);
  });
}

void connect(IoServices& io, Request request, const Probe::Done& done) {
  request.connect_only = true;
  request.timeout = probe_timeout;
  io.fetch(std::move(request), [done](const Reply& reply) {
    done({reply.error.empty() ? Diagnostic{Diagnostic::ok, "connects; only a real request can prove the rest"}
                              : Diagnostic{Diagnostic::problem, reply.error, network_fix}});
  });
}

Diagnostic find_program(const Command& command) {
  const std::string& program = command.arguments.front();
  const std::string path = program.find('/') == std::string::npos ? environment("PATH") : command.directory;
  for (const auto folder : split(path, ':')) {
    if (access((std::filesystem::path(folder) / program).c_str(), X_OK) == 0) return {};
  }
  return {Diagnostic::problem, program + " is missing or may not be run", "install it, or correct `command`"};
}

Diagnostic assess(const Outcome& outcome, const std::string& name) {
  if (outcome.result == Result::delivered) return {Diagnostic::ok, "the service accepts its settings"};
  const auto text =
      outcome.status != 0 ? fmt::format("status {}: {}", outcome.status, outcome.error) : outcome.error;
  if (outcome.result == Result::transient) return {Diagnostic::problem, text, network_fix};
  return {
      Diagnostic::problem, text,
      fmt::format(outcome.result == Result::account
                      ? fmt::runtime("the service refuses the token or URL of [channel.{}]: get a new one")
                      : fmt::runtime("correct the chat or address in [channel.{}]; a bot must be in its "
                                     "chat, and be allowed to write there"),
                  name)};
}

// If the channel has no dry run, this only connects to its server or looks for its program.
void try_channel(IoServices& io, const Destination& to, const Probe::Done& done) {
  if (auto dry_run = to.channel->dry_run())
    return perform_dry_run(io, std::move(*dry_run),
                           [&to, done](const Outcome& outcome) { done({assess(outcome, to.name)}); });
  const Event event = control::test_event("", wall_time());
  const auto payloads = to.channel->render({.events = {&event}, .now = event.at});
  if (payloads.empty()) return done({});
  if (const auto* request = std::get_if<Request>(&payloads.front())) return connect(io, *request, done);
  if (const auto* command = std::get_if<Command>(&payloads.front())) return done({find_program(*command)});
  done({{Diagnostic::note, "it only prints to standard output, which for a service is the journal"}});
}

}  // namespace

void perform_dry_run(IoServices& io, DryRun dry_run, const std::function<void(const Outcome&)>& done) {
  if (!dry_run.request) return done(dry_run.outcome);
  dry_run.request->timeout = probe_timeout;
  io.fetch(std::move(*dry_run.request), [&io, next = std::move(dry_run.next), done](const Reply& reply) {
    perform_dry_run(io, next(reply), done);
  });
}

Probe check_probe(const CheckSettings& check, const Settings& settings) {
  const bool routed = reaches_anyone(settings.rules.policy(check.name), settings);
  const auto run = [&check, routed](IoServices& io, const Probe::Done& done) {
    const auto diagnostics = std::make_shared<Diagnostics>();
    const auto diagnose = [subject = check.check, diagnostics] {
      for (const auto& [problem, fix] : subject->diagnose())
        diagnostics->push_back({Diagnostic::problem, problem, fix});
    };
    io.loop().offload(diagnose, [&io, &check, routed, diagnostics, done] {
      diagnostics->empty() ? run_check(io, check, routed, done) : done(*diagnostics);
    });
  };
  return {"check " + check.name, check.timeout, run};
}

Probe channel_probe(const Destination& destination, const ChannelHealth& health) {
  const bool unhealthy = health.settings == destination.settings && health.state(wall_time()) != "ok";
  const auto run = [&destination, unhealthy, error = health.error](IoServices& io, const Probe::Done& done) {
    try_channel(io, destination, [&destination, unhealthy, error, done](Diagnostics diagnostics) {
      if (unhealthy && std::ranges::count(diagnostics, Diagnostic::problem, &Diagnostic::kind) == 0) {
        diagnostics = {
            {Diagnostic::problem, "its last message failed: " + error,
             "once that is mended, `barkonce test " + shell_word(destination.name) + "` sends what waits"}};
      }
      done(diagnostics);
    });
  };
  return {"channel " + destination.name, probe_timeout, run};
}

Probe deadman_probe(const Deadman& deadman) {
  return {"deadman", probe_timeout,
          [&deadman](IoServices& io, const Probe::Done& done) { connect(io, deadman.ping, done); }};
}

}  // namespace barkonce::cli
