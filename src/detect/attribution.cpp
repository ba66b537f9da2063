#include "attribution.hpp"

#include <algorithm>
#include <csignal>
#include <map>
#include <set>

#include "barkonce/model/text.hpp"
#include "strings.hpp"

namespace barkonce::detect {
namespace {

using Lines = std::vector<const PastLine*>;
using Starts = std::map<std::uint64_t, std::size_t>;  // The hash of the service that starts at each offset.

// The first and last line of one process.
struct ProcessLines {
  const PastLine* first;
  const PastLine* last;
  bool outside = false;  // It also logged while the service was not running.
};
using Processes = std::map<std::pair<std::string_view, int>, ProcessLines>;

std::string without(std::string_view text, std::string_view unwanted) {
  std::string kept;
  std::ranges::copy_if(text, std::back_inserter(kept), [&](char c) { return !has(unwanted, {&c, 1}); });
  return kept;
}

std::string stem_of(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  return lower(without(name.substr(0, name.find_first_of("@.")), "-_"));
}

// Whether an identifier such as `shard_sync` names `shard-sync@eu1.service`. Either may be truncated.
bool names_alike(std::string_view identifier, std::string_view name) {
  const auto one = stem_of(identifier);
  const auto other = stem_of(name);
  const bool cut =
      std::min(one.size(), other.size()) >= 5 && (one.starts_with(other) || other.starts_with(one));
  return !one.empty() && (one == other || cut);
}

bool is_system_daemon(std::string_view identifier) {
  static const RE2 known(
      R"((?i)systemd.*|(.*/)?init\.scope|kernel|cron[d]?|anacron|sshd.*|sudo|su|audit.*|rsyslogd?|dbus.*|polkitd)");
  return RE2::FullMatch(identifier, known);
}

// There is one method for each OutputStyle. It returns the run's lines, and sets `sure_`.
class Attribution {
 public:
  Attribution(const std::vector<PastLine>& lines, const std::deque<RunBoundary>& boundaries,
              const ServiceRun& run)
      : lines_(lines), boundaries_(boundaries), run_(run), name_(std::hash<std::string_view>{}(run.name)) {}

  RunOutput run_output() {
    const auto output = run_.supervisor->output;
    const Lines own = output == OutputStyle::by_identifier ? by_identifier()
                      : output == OutputStyle::by_id       ? by_id()
                      : output == OutputStyle::by_worker   ? by_worker()
                                                           : shared();
    // A process that a signal kills prints nothing more, so only its very last lines can be related.
    const auto earliest =
        run_.end.at - (run_.status > 128 && run_.status != 128 + SIGABRT ? 5s : last_output_within);
    constexpr std::string_view relayed = " said into stderr: ";  // php-fpm puts its own level before this.
    RunOutput found{.sure = sure_, .oom_line = oom_line(own)};
    for (const PastLine* line : own) {
      if (line->at && *line->at < earliest) {
        found.lines.clear();
        continue;
      }
      const bool guessed =
          output != OutputStyle::by_identifier && line->pid == 0 && line->identifier != run_.identifier;
      const auto text = guessed ? line->rest : line->message;
      found.lines.push_back(has(text, relayed) ? text.substr(text.find(relayed) + relayed.size()) : text);
    }
    return found;
  }

 private:
  // Output can reach the log a little before the line about its start, and after the one about its end.
  bool before_run(const PastLine& line) const {
    if (!run_.start || line.offset > run_.start->offset) return false;
    if (run_.previous_end) return true;
    return !line.at || *line.at + 1s < run_.start->at;
  }
  bool after_run(const PastLine& line) const {
    return line.offset > run_.end.offset && (!line.at || *line.at > run_.end.at + 1s);
  }
  bool while_down(const PastLine& line) const {
    if (after_run(line)) return true;
    const auto& before = run_.previous_end;
    return before_run(line) &&
           (!before || (line.offset > before->offset && (!line.at || *line.at > before->at + 1s)));
  }

  // Whether the first end after an offset, or the last start before it, belongs to this service.
  bool next_end_is_ours(std::uint64_t offset) const {
    auto boundary = std::ranges::upper_bound(boundaries_, offset, {}, &RunBoundary::offset);
    boundary = std::find_if(boundary, boundaries_.end(), [&](const RunBoundary& one) {
      return one.end && one.supervisor == run_.supervisor;
    });
    return offset > run_.end.offset || boundary == boundaries_.end() || boundary->offset >= run_.end.offset ||
           boundary->name == name_;
  }
  bool last_start_is_ours(std::uint64_t offset) const {
    auto boundary =
        std::make_reverse_iterator(std::ranges::lower_bound(boundaries_, offset, {}, &RunBoundary::offset));
    boundary = std::find_if(boundary, boundaries_.rend(), [&](const RunBoundary& one) {
      return !one.end && one.supervisor == run_.supervisor;
    });
    return boundary != boundaries_.rend() && boundary->name == name_;
  }
  bool close_to_end(const PastLine& line) const { return !line.at || *line.at + 3s >= run_.end.at; }

  template <class Test>
  Lines of_this_run(Test test) const {
    Lines own;
    for (const auto& line : lines_) {
      if (!before_run(line) && test(line)) own.push_back(&line);
    }
    return own;
  }

  // The journal knows each line's unit, and `journalctl -o with-unit` prints it.
  static std::string_view unit_of(const PastLine& line) {
    if (line.entry != nullptr) return line.entry->unit;
    return line.identifier.ends_with(".service") ? line.identifier.substr(line.identifier.rfind('/') + 1)
                                                 : "";
  }

  Lines by_identifier() {
    auto own = of_this_run([&](const PastLine& line) { return unit_of(line) == run_.name; });
    sure_ = !own.empty();
    if (sure_) return own;
    if (run_.identifier.empty()) return shared();

    // The instances of a template share their identifier.
    const auto stem = has(run_.name, "@") ? "" : stem_of(run_.name);
    const auto by_name = [&](const PastLine& line) {
      return !stem.empty() && unit_of(line).empty() && stem_of(line.identifier) == stem &&
             !is_other_service(line.identifier);
    };
    const Processes processes = all_processes();
    const PastLine* likeliest = likeliest_process(processes);
    const bool named = likeliest != nullptr && names_alike(likeliest->identifier, run_.name);
    const PastLine* const paired = named ? nullptr : process_by_order(processes);
    if (paired != nullptr) likeliest = paired;
    const auto same_program = [&](const PastLine& line) {
      if (likeliest == nullptr || line.identifier != likeliest->identifier || !unit_of(line).empty())
        return false;
      const ProcessLines& process = processes.at({line.identifier, line.pid});
      return line.pid == likeliest->pid ||
             (paired == nullptr && !process.outside && next_end_is_ours(process.last->offset) &&
              last_start_is_ours(process.first->offset));
    };
    // A start script may log under the unit's name, and the program under its own.
    sure_ = likeliest == nullptr || by_name(*likeliest);
    bool ours = false;
    return of_this_run([&](const PastLine& line) {
      // Only the first line of a message has an identifier.
      if (!line.identifier.empty()) ours = by_name(line) || same_program(line);
      return ours;
    });
  }

  bool is_other_service(std::string_view identifier) const {
    const auto unit = std::string(identifier) + ".service";
    return unit != run_.name && run_.is_service(unit);
  }

  Processes all_processes() const {
    Processes processes;
    for (const auto& line : lines_) {
      if (line.identifier.empty() || !unit_of(line).empty()) continue;
      ProcessLines& process =
          processes.try_emplace({line.identifier, line.pid}, ProcessLines{&line, &line}).first->second;
      process.last = &line;
      process.outside |= line.pid > 0 ? before_run(line) || after_run(line) : while_down(line);
    }
    return processes;
  }

  // Finds the process whose lines best fit the start and the end of the run.
  const PastLine* likeliest_process(const Processes& processes) const {
    std::pair<int, std::uint64_t> best{2, 0};
    const PastLine* found = nullptr;
    for (const auto& [who, process] : processes) {
      if (process.outside || before_run(*process.last) || is_other_service(who.first)) continue;
      const bool named = names_alike(who.first, run_.name);
      if (!named && is_system_daemon(who.first)) continue;
      const bool close = close_to_end(*process.last);
      const bool closes = next_end_is_ours(process.last->offset);
      const std::pair score{
          3 * named + (close && closes ? 2 : close) + last_start_is_ours(process.first->offset) - !closes,
          process.last->offset};
      if (score < best) continue;
      best = score;
      found = process.last;
    }
    return found;
  }

  // Finds the starts of this run and of the finished runs that overlapped it.
  Starts overlapping_starts() const {
    Starts found;
    std::set<std::size_t> ended;
    for (auto boundary = boundaries_.rbegin(); boundary != boundaries_.rend(); ++boundary) {
      if (boundary->supervisor != run_.supervisor) continue;
      if (boundary->offset < run_.start->offset && ended.empty()) break;
      if (boundary->end && boundary->offset > run_.start->offset) ended.insert(boundary->name);
      if (!boundary->end && ended.erase(boundary->name) > 0 && boundary->offset < run_.end.offset)
        found[boundary->offset] = boundary->name;
    }
    return found;
  }

  // Services that fail side by side got their process ids in the order of their starts.
  const PastLine* process_by_order(const Processes& processes) const {
    if (!run_.start) return nullptr;
    const auto starts = overlapping_starts();
    if (starts.size() < 2) return nullptr;
    std::map<int, const ProcessLines*> by_pid;
    for (const auto& [who, process] : processes) {
      if (who.second == 0 || is_system_daemon(who.first) || after_run(*process.last)) continue;
      if (process.first->offset > starts.begin()->first) by_pid[who.second] = &process;
    }
    const auto ours = std::ranges::find(starts, name_, &Starts::value_type::second);
    if (by_pid.size() != starts.size() || ours == starts.end()) return nullptr;
    const ProcessLines& process = *std::next(by_pid.begin(), std::distance(starts.begin(), ours))->second;
    return process.outside || is_other_service(process.last->identifier) || !close_to_end(*process.last)
               ? nullptr
               : process.last;
  }

  Lines by_id() {
    sure_ = true;
    auto own = of_this_run([&](const PastLine& line) {
      if (line.offset > run_.end.offset && line.identifier == run_.identifier) return false;
      if (line.entry != nullptr &&
          (line.entry->unit == run_.name || (!run_.id.empty() && line.entry->container == run_.id))) {
        return true;
      }
      return !run_.id.empty() &&
             (std::to_string(line.pid) == run_.id || (run_.id.size() >= 12 && has(line.identifier, run_.id)));
    });
    if (!own.empty() || run_.pid == 0) return own;
    // dockerd relays a container's output under its own process id, with any tag that the user chose.
    sure_ = false;
    const auto relayed = [&](const PastLine& line) {
      return line.pid == run_.pid && line.identifier != run_.identifier &&
             (line.entry == nullptr || line.entry->container.empty()) &&
             line.identifier.find_first_not_of("0123456789abcdef") != npos;
    };
    const auto last = std::find_if(lines_.rbegin(), lines_.rend(), relayed);
    if (last == lines_.rend() || !last->at || *last->at + 1s < run_.end.at) return {};
    return of_this_run(
        [&](const PastLine& line) { return relayed(line) && line.identifier == last->identifier; });
  }

  Lines by_worker() {
    sure_ = true;
    bool ours = false;
    Lines own;
    for (const auto& line : lines_) {
      if (line.source != run_.source || (line.pid > 0 && line.identifier != run_.identifier)) continue;
      if (!line.at ||
          (line.pid > 0 && line.body.size() == line.message.size() && !line.body.starts_with('['))) {
        ours = ours || own.empty();  // This is a stack trace, which belongs to the line above it.
      } else {
        // The master's lines about the worker and the errors of single requests are left out.
        ours = !run_.id.empty() && has(line.body.substr(0, 60), run_.id) && !has(line.body, "pid") &&
               !has(line.body, ", client: ");
      }
      const bool since_last = !run_.previous_end || line.offset > run_.previous_end->offset;
      if (ours && since_last) own.push_back(&line);
    }
    return own;
  }

  Lines shared() {
    static std::map<const Supervisor*, RE2>* const prefixes = [] {
      auto* const all = new std::map<const Supervisor*, RE2>;
      for (const auto& one : supervisors()) {
        if (*one.own_prefix != 0) all->try_emplace(&one, one.own_prefix, RE2::Latin1);
      }
      return all;
    }();
    const auto own_prefix = prefixes->find(run_.supervisor);
    const auto is_output = [&](const PastLine& line) {
      if (own_prefix != prefixes->end() &&
          own_prefix->second.Match(line.body, 0, line.body.size(), RE2::ANCHOR_START, nullptr, 0))
        return false;
      if (line.identifier != run_.identifier && names_alike(line.identifier, run_.name)) return true;
      if (line.source != run_.source) return false;
      const auto first_word = line.rest.substr(0, line.rest.find_first_of(": "));
      if (line.body.starts_with(run_.name + ": ") && run_.name.ends_with(".service")) return false;
      if (first_word != run_.name && run_.is_service(first_word)) return false;
      const bool tagged =
          line.pid > 0 || line.entry != nullptr || (!line.identifier.empty() && line.host.empty());
      return !tagged || line.identifier == run_.identifier;
    };
    // A line that also appears while the service is down belongs to another program.
    const auto without_digits = [](const PastLine& line) { return without(line.body, "0123456789"); };
    std::set<std::string> foreign;
    for (const auto& line : lines_) {
      const bool down = run_.previous_end ? while_down(line) : after_run(line);
      if (down && next_end_is_ours(line.offset) && is_output(line)) foreign.insert(without_digits(line));
    }
    return of_this_run([&](const PastLine& line) {
      return line.offset < run_.end.offset && (!run_.start || line.offset > run_.start->offset) &&
             is_output(line) && (next_end_is_ours(line.offset) || names_alike(line.identifier, run_.name)) &&
             !foreign.contains(without_digits(line));
    });
  }

  // The kernel names the victim's control group on one line, and its process on the next.
  std::string_view oom_line(const Lines& own) const {
    static const RE2 victim(R"([Oo]ut of memory.*: Kill(?:ed)? process (\d+) \((.*?)\))", RE2::Latin1);
    std::string_view group;
    for (const auto& line : lines_) {
      if (!(line.identifier == "kernel" || line.identifier.empty()) || !line.at ||
          std::chrono::abs(*line.at - run_.end.at) > 5s)
        continue;
      if (has(line.body, "oom-kill:") || has(line.body, "killed as a result of limit")) group = line.body;
      int pid = 0;
      std::string command;
      if (!RE2::PartialMatch(line.body, victim, &pid, &command)) continue;
      const bool by_id =
          run_.id.size() >= 12 && (has(group, run_.id) || has(group, replace_all(run_.id, "-", "_")));
      const bool by_pid = std::to_string(pid) == run_.id || std::ranges::count(own, pid, &PastLine::pid) > 0;
      const bool by_signal =
          run_.status == 128 + SIGKILL && (names_alike(command, run_.name) || group.empty() ||
                                           run_.supervisor->output == OutputStyle::shared);
      if (by_id || by_pid || has(group, "/" + run_.name) || by_signal) return line.body;
      group = {};
    }
    return {};
  }

  const std::vector<PastLine>& lines_;
  const std::deque<RunBoundary>& boundaries_;
  const ServiceRun& run_;
  std::size_t name_;
  bool sure_ = false;
};

}  // namespace

RunOutput attribute_output(const std::vector<PastLine>& lines, const std::deque<RunBoundary>& boundaries,
                           const ServiceRun& run) {
  return Attribution(lines, boundaries, run).run_output();
}

}  // namespace barkonce::detect
