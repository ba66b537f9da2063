#include "cause_finder.hpp"

#include "barkonce/model/text.hpp"

namespace barkonce::detect {
namespace {

// If the file has been written since the exit, it ends with the first lines of the next run.
Reason from_file(const Causes& causes, const OwnOutput& output, const Crash& crash) {
  constexpr int startup_lines = 20;
  auto lines = split(trim(output.text), '\n');
  Reason found(causes.diagnose(lines, crash.status));
  for (int left = output.written > crash.at + 1s ? startup_lines : 0;
       left > 0 && found.line.empty() && !lines.empty(); --left) {
    lines.pop_back();
    found = Reason(causes.diagnose(lines, crash.status));
  }
  return found;
}

bool note_wins(const Reason& note, const Reason& output) {
  if (!note.has_class()) return !output.has_class() && output.line.empty();
  // A timeout is often only the effect of the error that the service itself reports.
  return note.kind != CauseClass::transient || !output.has_class() || output.line.empty();
}

}  // namespace

void CauseFinder::find_cause(Crash& crash, const Service& service, const SupervisorEvent& event) const {
  const LogPosition end = service.end.value_or(LogPosition{event.offset, crash.at});
  const ServiceRun run{.supervisor = event.supervisor,
                       .name = service.name,
                       .id = event.id.empty() ? service.id : event.id,
                       .identifier = event.identifier,
                       .pid = event.pid,
                       .source = event.source,
                       .start = service.start,
                       .previous_end = service.previous_end,
                       .end = end,
                       .status = crash.status,
                       .is_service = [this](std::string_view name) { return registry.all().contains(name); }};
  const auto logged = history.output_of(run, event.offset);
  auto found = Reason(causes.diagnose(logged.lines, crash.status));
  bool sure = logged.sure || found.line.empty();

  if (settings.output) {
    const auto since = service.start ? std::optional(service.start->at) : std::nullopt;
    const auto output =
        settings.output({service.name, event.source, event.supervisor->default_output, since});
    auto from_own_file = from_file(causes, output, crash);
    if (!from_own_file.line.empty() && (from_own_file.has_class() || !found.has_class())) {
      found = std::move(from_own_file);
      sure = true;
    }
  }
  if (!logged.oom_line.empty()) {
    found = Reason(causes.explain(logged.oom_line));
    sure = true;
  }
  if (const auto& note = service.note) {
    if (note_wins(*note, found)) {
      found = *note;
      sure = true;
    } else if (found.line.empty()) {
      found.line = note->line;
    }
  }
  // Without a better line, the user's rules are tried on the supervisor's line.
  if (found.line.empty()) {
    if (auto own = causes.by_user_rule(crash.exit_line.empty() ? event.text : crash.exit_line)) {
      found = Reason(std::move(*own));
      sure = true;
    }
  }
  // The second call sees more of a shared log, but less of a file that the first call has read.
  const bool firm = sure && found.has_class() && !found.line.empty();
  if (crash.sure && !crash.reason.line.empty() && !firm) return;
  crash.reason = std::move(found);
  crash.sure = sure;
  crash.out_of_reach = logged.truncated;
}

}  // namespace barkonce::detect
