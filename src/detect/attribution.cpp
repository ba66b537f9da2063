#include "attribution.hpp"

#include <algorithm>
#include <csignal>
#include <map>
#include <set>

#include "barkonce/model/text.hpp"
#include "words.hpp"

namespace barkonce::detect {
namespace {

using Heard = Evidence::Heard;
using Mark = Evidence::Mark;
using Own = std::vector<const Heard*>;
using Starts = std::map<std::uint64_t, std::size_t>;  // Whose start is at each place.

// The lines of one process.
struct Life {
  const Heard* first;
  const Heard* last;
  bool outside = false;  // It also spoke when the service was not running.
};
using Lives = std::map<std::pair<std::string_view, int>, Life>;

std::string without(std::string_view text, std::string_view unwanted) {
  std::string kept;
  std::ranges::copy_if(text, std::back_inserter(kept), [&](char c) { return !has(unwanted, {&c, 1}); });
  return kept;
}

std::string stem_of(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  return lower(without(name.substr(0, name.find_first_of("@.")), "-_"));
}

// Whether an identifier such as `shard_sync` is a name for `shard-sync@eu1.service`. Either may be cut short.
bool resembles(std::string_view speaker, std::string_view name) {
  const auto one = stem_of(speaker);
  const auto other = stem_of(name);
  const bool cut =
      std::min(one.size(), other.size()) >= 5 && (one.starts_with(other) || other.starts_with(one));
  return !one.empty() && (one == other || cut);
}

bool is_housekeeping(std::string_view speaker) {
  static const RE2 known(
      R"((?i)systemd.*|(.*/)?init\.scope|kernel|cron[d]?|anacron|sshd.*|sudo|su|audit.*|rsyslogd?|dbus.*|polkitd)");
  return RE2::FullMatch(speaker, known);
}

class Attribution {
 public:
  Attribution(const std::vector<Heard>& lines, const std::deque<Mark>& marks, const Suspect& suspect)
      : lines_(lines), marks_(marks), suspect_(suspect), name_(std::hash<std::string_view>{}(suspect.name)) {}

  Testimony testimony() {
    const auto output = suspect_.supervisor->output;
    const Own own = output == Output::by_speaker  ? by_speaker()
                    : output == Output::by_id     ? by_id()
                    : output == Output::by_worker ? by_worker()
                                                  : shared();
    // A signal leaves no time for last words.
    const auto fresh = suspect_.end.at -
                       (suspect_.status > 128 && suspect_.status != 128 + SIGABRT ? 5s : last_words_within);
    Testimony found{.sure = sure_, .killed = killed(own)};
    for (const Heard* line : own) {
      if (line->at && *line->at < fresh) found.lines.clear();
      if (line->at && *line->at < fresh) continue;
      const bool guessed =
          output != Output::by_speaker && line->pid == 0 && line->speaker != suspect_.speaker;
      const auto text = guessed ? line->rest : line->message;
      constexpr std::string_view relayed = " said into stderr: ";  // php-fpm's, at a level of its own.
      found.lines.push_back(has(text, relayed) ? text.substr(text.find(relayed) + relayed.size()) : text);
    }
    return found;
  }

 private:
  // Output can reach the log a little before the line about its start, and after the one about its end.
  bool before_run(const Heard& line) const {
    if (!suspect_.start || line.place > suspect_.start->place) return false;
    if (suspect_.end_before) return true;
    return !line.at || *line.at + 1s < suspect_.start->at;
  }
  bool after_run(const Heard& line) const {
    return line.place > suspect_.end.place && (!line.at || *line.at > suspect_.end.at + 1s);
  }
  bool while_down(const Heard& line) const {
    if (after_run(line)) return true;
    const auto& before = suspect_.end_before;
    return before_run(line) &&
           (!before || (line.place > before->place && (!line.at || *line.at > before->at + 1s)));
  }

  // Whose end is the first after a place, or whose start the last before it.
  bool next_end_is_ours(std::uint64_t place) const {
    auto mark = std::ranges::upper_bound(marks_, place, {}, &Mark::place);
    mark = std::find_if(mark, marks_.end(),
                        [&](const Mark& one) { return one.end && one.supervisor == suspect_.supervisor; });
    return place > suspect_.end.place || mark == marks_.end() || mark->place >= suspect_.end.place ||
           mark->name == name_;
  }
  bool last_start_is_ours(std::uint64_t place) const {
    auto mark = std::make_reverse_iterator(std::ranges::lower_bound(marks_, place, {}, &Mark::place));
    mark = std::find_if(mark, marks_.rend(),
                        [&](const Mark& one) { return !one.end && one.supervisor == suspect_.supervisor; });
    return mark != marks_.rend() && mark->name == name_;
  }
  bool close_to_end(const Heard& line) const { return !line.at || *line.at + 3s >= suspect_.end.at; }

  template <class Test>
  Own of_this_run(Test test) const {
    Own own;
    for (const auto& line : lines_) {
      if (!before_run(line) && test(line)) own.push_back(&line);
    }
    return own;
  }

  // The journal knows each line's unit, and `journalctl -o with-unit` prints it.
  static std::string_view unit_of(const Heard& line) {
    if (line.entry != nullptr) return line.entry->unit;
    return line.speaker.ends_with(".service") ? line.speaker.substr(line.speaker.rfind('/') + 1) : "";
  }

  Own by_speaker() {
    auto own = of_this_run([&](const Heard& line) { return unit_of(line) == suspect_.name; });
    sure_ = !own.empty();
    if (sure_) return own;
    if (suspect_.speaker.empty()) return shared();

    // The instances of a template share their identifier.
    const auto stem = has(suspect_.name, "@") ? "" : stem_of(suspect_.name);
    const auto by_name = [&](const Heard& line) {
      return !stem.empty() && unit_of(line).empty() && stem_of(line.speaker) == stem &&
             !is_rival(line.speaker);
    };
    const Lives lives = all_lives();
    const Heard* likeliest = likeliest_process(lives);
    const bool named = likeliest != nullptr && resembles(likeliest->speaker, suspect_.name);
    const Heard* const paired = named ? nullptr : process_by_order(lives);
    if (paired != nullptr) likeliest = paired;
    const auto kin = [&](const Heard& line) {
      if (likeliest == nullptr || line.speaker != likeliest->speaker || !unit_of(line).empty()) return false;
      const Life& life = lives.at({line.speaker, line.pid});
      return line.pid == likeliest->pid ||
             (paired == nullptr && !life.outside && next_end_is_ours(life.last->place) &&
              last_start_is_ours(life.first->place));
    };
    // A start script may speak under the unit's name, and the program under its own.
    sure_ = likeliest == nullptr || by_name(*likeliest);
    bool ours = false;
    return of_this_run([&](const Heard& line) {
      if (!line.speaker.empty())
        ours = by_name(line) || kin(line);  // A message of several lines has one prefix.
      return ours;
    });
  }

  bool is_rival(std::string_view speaker) const {
    const auto unit = std::string(speaker) + ".service";
    return unit != suspect_.name && suspect_.is_neighbour(unit);
  }

  Lives all_lives() const {
    Lives lives;
    for (const auto& line : lines_) {
      if (line.speaker.empty() || !unit_of(line).empty()) continue;
      Life& life = lives.try_emplace({line.speaker, line.pid}, Life{&line, &line}).first->second;
      life.last = &line;
      life.outside |= line.pid > 0 ? before_run(line) || after_run(line) : while_down(line);
    }
    return lives;
  }

  // The process that lived as long as the run did, and no longer.
  const Heard* likeliest_process(const Lives& lives) const {
    std::pair<int, std::uint64_t> best{2, 0};
    const Heard* found = nullptr;
    for (const auto& [who, life] : lives) {
      if (life.outside || before_run(*life.last) || is_rival(who.first)) continue;
      const bool named = resembles(who.first, suspect_.name);
      if (!named && is_housekeeping(who.first)) continue;
      const bool close = close_to_end(*life.last);
      const bool closes = next_end_is_ours(life.last->place);
      const std::pair score{
          3 * named + (close && closes ? 2 : close) + last_start_is_ours(life.first->place) - !closes,
          life.last->place};
      if (score < best) continue;
      best = score;
      found = life.last;
    }
    return found;
  }

  // Where each run began that overlapped this one and has ended too, this one included.
  Starts overlapping_starts() const {
    Starts found;
    std::set<std::size_t> ended;
    for (auto mark = marks_.rbegin(); mark != marks_.rend(); ++mark) {
      if (mark->supervisor != suspect_.supervisor) continue;
      if (mark->place < suspect_.start->place && ended.empty()) break;
      if (mark->end && mark->place > suspect_.start->place) ended.insert(mark->name);
      if (!mark->end && ended.erase(mark->name) > 0 && mark->place < suspect_.end.place)
        found[mark->place] = mark->name;
    }
    return found;
  }

  // Services that fail side by side got their process ids in the order of their starts.
  const Heard* process_by_order(const Lives& lives) const {
    if (!suspect_.start) return nullptr;
    const auto starts = overlapping_starts();
    if (starts.size() < 2) return nullptr;
    std::map<int, const Life*> born;
    for (const auto& [who, life] : lives) {
      if (who.second == 0 || is_housekeeping(who.first) || after_run(*life.last)) continue;
      if (life.first->place > starts.begin()->first) born[who.second] = &life;
    }
    const auto ours = std::ranges::find(starts, name_, &Starts::value_type::second);
    if (born.size() != starts.size() || ours == starts.end()) return nullptr;
    const Life& life = *std::next(born.begin(), std::distance(starts.begin(), ours))->second;
    return life.outside || is_rival(life.last->speaker) || !close_to_end(*life.last) ? nullptr : life.last;
  }

  Own by_id() {
    sure_ = true;
    auto own = of_this_run([&](const Heard& line) {
      if (line.place > suspect_.end.place && line.speaker == suspect_.speaker) return false;
      if (line.entry != nullptr && (line.entry->unit == suspect_.name ||
                                    (!suspect_.id.empty() && line.entry->container == suspect_.id))) {
        return true;
      }
      return !suspect_.id.empty() && (std::to_string(line.pid) == suspect_.id ||
                                      (suspect_.id.size() >= 12 && has(line.speaker, suspect_.id)));
    });
    if (!own.empty() || suspect_.pid == 0) return own;
    // dockerd relays a container's output under its own process id, with any tag that the user chose.
    sure_ = false;
    const auto relayed = [&](const Heard& line) {
      return line.pid == suspect_.pid && line.speaker != suspect_.speaker &&
             (line.entry == nullptr || line.entry->container.empty()) &&
             line.speaker.find_first_not_of("0123456789abcdef") != std::string_view::npos;
    };
    const auto last = std::find_if(lines_.rbegin(), lines_.rend(), relayed);
    if (last == lines_.rend() || !last->at || *last->at + 1s < suspect_.end.at) return {};
    return of_this_run([&](const Heard& line) { return relayed(line) && line.speaker == last->speaker; });
  }

  Own by_worker() {
    sure_ = true;
    bool ours = false;
    Own own;
    for (const auto& line : lines_) {
      if (line.source != suspect_.source || (line.pid > 0 && line.speaker != suspect_.speaker)) continue;
      if (!line.at ||
          (line.pid > 0 && line.body.size() == line.message.size() && !line.body.starts_with('['))) {
        ours = ours || own.empty();  // A trace, which belongs to the line above it.
      } else {
        // Neither the master's words about it, nor the error of one request.
        ours = !suspect_.id.empty() && has(line.body.substr(0, 60), suspect_.id) && !has(line.body, "pid") &&
               !has(line.body, ", client: ");
      }
      const bool since_last = !suspect_.end_before || line.place > suspect_.end_before->place;
      if (ours && since_last) own.push_back(&line);
    }
    return own;
  }

  Own shared() {
    static std::map<const Supervisor*, RE2>* const voices = [] {
      auto* const all = new std::map<const Supervisor*, RE2>;
      for (const auto& one : supervisors()) {
        if (*one.voice != 0) all->try_emplace(&one, one.voice, RE2::Latin1);
      }
      return all;
    }();
    const auto voice = voices->find(suspect_.supervisor);
    const auto is_output = [&](const Heard& line) {
      if (voice != voices->end() &&
          voice->second.Match(line.body, 0, line.body.size(), RE2::ANCHOR_START, nullptr, 0))
        return false;
      if (line.speaker != suspect_.speaker && resembles(line.speaker, suspect_.name)) return true;
      if (line.source != suspect_.source) return false;
      const auto first_word = line.rest.substr(0, line.rest.find_first_of(": "));
      if (line.body.starts_with(suspect_.name + ": ") && suspect_.name.ends_with(".service")) return false;
      if (first_word != suspect_.name && suspect_.is_neighbour(first_word)) return false;
      const bool tagged =
          line.pid > 0 || line.entry != nullptr || (!line.speaker.empty() && line.host.empty());
      return !tagged || line.speaker == suspect_.speaker;
    };
    // Whatever is also said while the service is down is someone else's.
    const auto shape = [](const Heard& line) { return without(line.body, "0123456789"); };
    std::set<std::string> foreign;
    for (const auto& line : lines_) {
      const bool down = suspect_.end_before ? while_down(line) : after_run(line);
      if (down && next_end_is_ours(line.place) && is_output(line)) foreign.insert(shape(line));
    }
    return of_this_run([&](const Heard& line) {
      return line.place < suspect_.end.place && (!suspect_.start || line.place > suspect_.start->place) &&
             is_output(line) && (next_end_is_ours(line.place) || resembles(line.speaker, suspect_.name)) &&
             !foreign.contains(shape(line));
    });
  }

  // The kernel names the victim's control group on one line, and its process on the next.
  std::string_view killed(const Own& own) const {
    static const RE2 victim(R"([Oo]ut of memory.*: Kill(?:ed)? process (\d+) \((.*?)\))", RE2::Latin1);
    std::string_view group;
    for (const auto& line : lines_) {
      if (!(line.speaker == "kernel" || line.speaker.empty()) || !line.at ||
          std::chrono::abs(*line.at - suspect_.end.at) > 5s)
        continue;
      if (has(line.body, "oom-kill:") || has(line.body, "killed as a result of limit")) group = line.body;
      int pid = 0;
      std::string command;
      if (!RE2::PartialMatch(line.body, victim, &pid, &command)) continue;
      const bool by_id = suspect_.id.size() >= 12 &&
                         (has(group, suspect_.id) || has(group, replace_all(suspect_.id, "-", "_")));
      const bool by_pid = std::to_string(pid) == suspect_.id || std::ranges::count(own, pid, &Heard::pid) > 0;
      const bool by_signal =
          suspect_.status == 128 + SIGKILL && (resembles(command, suspect_.name) || group.empty() ||
                                               suspect_.supervisor->output == Output::shared);
      if (by_id || by_pid || has(group, "/" + suspect_.name) || by_signal) return line.body;
      group = {};
    }
    return {};
  }

  const std::vector<Heard>& lines_;
  const std::deque<Mark>& marks_;
  const Suspect& suspect_;
  std::size_t name_;
  bool sure_ = false;
};

}  // namespace

Testimony attribute(const std::vector<Heard>& lines, const std::deque<Mark>& marks, const Suspect& suspect) {
  return Attribution(lines, marks, suspect).testimony();
}

}  // namespace barkonce::detect
