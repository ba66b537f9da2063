#include "inquest.hpp"

#include "barkonce/model/text.hpp"

namespace barkonce::detect {
namespace {

// If the file has been written since the exit, it ends with the first words of the next run.
Reason from_file(const Causes& causes, const OwnOutput& output, const Crash& crash) {
  constexpr int first_words = 20;
  auto lines = split(trim(output.text), '\n');
  Reason found(causes.diagnose(lines, crash.status));
  for (int left = output.written > crash.at + 1s ? first_words : 0;
       left > 0 && found.line.empty() && !lines.empty(); --left) {
    lines.pop_back();
    found = Reason(causes.diagnose(lines, crash.status));
  }
  return found;
}

}  // namespace

void Inquest::examine(Crash& crash, const Service& service, const Notice& notice) const {
  const Point end = service.end.value_or(Point{notice.place, crash.at});
  const Suspect suspect{
      .supervisor = notice.supervisor,
      .name = service.name,
      .id = notice.id.empty() ? service.id : notice.id,
      .speaker = notice.speaker,
      .pid = notice.pid,
      .source = notice.source,
      .start = service.start,
      .end_before = service.end_before,
      .end = end,
      .status = crash.status,
      .is_neighbour = [this](std::string_view name) { return roster.all().contains(name); }};
  const Causes& causes = settings.causes;
  const auto testimony = evidence.about(suspect, notice.place);
  auto found = Reason(causes.diagnose(testimony.lines, crash.status));
  bool sure = testimony.sure || found.line.empty();

  if (settings.output) {
    const auto since = service.start ? std::optional(service.start->at) : std::nullopt;
    const auto output = settings.output({service.name, notice.source, notice.supervisor->habitual, since});
    auto filed = from_file(causes, output, crash);
    if (!filed.line.empty() && (filed.classed() || !found.classed())) {
      found = std::move(filed);
      sure = true;
    }
  }
  if (!testimony.killed.empty()) {
    found = Reason(causes.explain(testimony.killed));
    sure = true;
  }
  if (service.remark) {
    auto remark = *service.remark;
    // A timeout is often only the effect of what the service itself complains of.
    const bool yields = !remark.classed() || (remark.kind == CauseClass::transient && !found.line.empty());
    if (!(yields && found.classed()) && (remark.classed() || found.line.empty())) {
      found = std::move(remark);
      sure = true;
    } else if (found.line.empty()) {
      found.line = remark.line;
    }
  }
  // With nothing better, the supervisor's line is quoted.
  if (found.line.empty()) {
    if (auto own = causes.by_own_rule(crash.exit_line.empty() ? notice.text : crash.exit_line)) {
      found = Reason(std::move(*own));
      sure = true;
    }
  }
  // A second look sees more of a shared log, but less of a file that was read at the first.
  const bool firm = sure && found.classed() && !found.line.empty();
  if (crash.sure && !crash.reason.line.empty() && !firm) return;
  crash.reason = std::move(found);
  crash.sure = sure;
  crash.out_of_reach = testimony.cut_short;
}

}  // namespace barkonce::detect
