#include "lookout.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "barkonce/model/text.hpp"
#include "words.hpp"

namespace barkonce::detect {
namespace {

constexpr std::size_t longest_name = 255;

std::vector<std::string> all_patterns() {
  std::vector<std::string> patterns;
  for (const auto& supervisor : supervisors()) {
    for (const auto& wording : supervisor.wordings) patterns.emplace_back(wording.pattern);
  }
  return patterns;
}

class Groups {
 public:
  Groups(const RE2& pattern, std::string_view text, RE2::Anchor anchor) : pattern_(pattern) {
    if (!pattern.Match(text, 0, text.size(), anchor, nullptr, 0)) return;
    found_.resize(pattern.NumberOfCapturingGroups() + 1);
    pattern.Match(text, 0, text.size(), anchor, found_.data(), static_cast<int>(found_.size()));
  }

  explicit operator bool() const { return !found_.empty(); }
  std::size_t size() const { return found_[0].size(); }

  std::optional<std::string> operator[](const std::string& name) const {
    const auto& names = pattern_.NamedCapturingGroups();
    const auto group = names.find(name);
    if (group == names.end() || found_[group->second].data() == nullptr) return std::nullopt;
    return printable(std::string_view(found_[group->second]).substr(0, longest_name));
  }

 private:
  const RE2& pattern_;
  std::vector<re2::StringPiece> found_;
};

int signal_in(std::string_view text) {
  for (int signal = 1; text.starts_with("SIG") && signal < SIGRTMIN; ++signal) {
    if (const char* const name = sigabbrev_np(signal); name != nullptr && text.substr(3) == name)
      return signal;
  }
  return number_in<std::uint8_t>(text);
}

void place(Notice& notice, const Line& line, const Block& block, Time at) {
  notice.origin = printable(line.host.substr(0, longest_name));
  if (line.entry != nullptr && !line.entry->user.empty())
    notice.origin += " user " + printable(line.entry->user);
  notice.speaker = line.speaker;
  notice.pid = line.pid;
  notice.source = block.source;
  notice.at = at;
  notice.backlog = block.backlog;
}

}  // namespace

Lookout::Lookout(const std::string& restart_pattern, Duration horizon)
    : scanner_(all_patterns(), RE2::Latin1), horizon_(horizon) {
  for (const auto& supervisor : supervisors()) {
    const RE2* const speaker =
        *supervisor.speaker != 0 ? &speakers_.emplace_back(supervisor.speaker, RE2::Latin1) : nullptr;
    for (const auto& wording : supervisor.wordings) rows_.push_back({&supervisor, &wording, speaker});
  }
  if (!restart_pattern.empty()) starts_.emplace(std::vector{restart_pattern}, RE2::Quiet);
}

// Keeps a service from speaking for systemd, or for another unit in some other supervisor's words.
bool Lookout::may_say(const Row& row, const Line& line, const Notice& notice) {
  const Entry* const entry = line.entry;
  const bool journal =
      entry != nullptr && (!entry->speaker.empty() || !entry->host.empty() || entry->pid != 0);
  if (row.supervisor->output != Output::by_speaker) {
    if (journal && notice.name.ends_with(".service")) return false;
    return row.speaker == nullptr || line.speaker.empty() || RE2::FullMatch(line.speaker, *row.speaker);
  }
  if (entry != nullptr && entry->manager) return true;
  if (entry != nullptr && (!entry->unit.empty() || !entry->container.empty()) && !journal) return false;
  // What fails between fork and exec is logged by the child, as `(name)`.
  const bool child = notice.act == Act::remark && notice.telling;
  if (journal)
    return child && (entry->unit.empty() || entry->unit == notice.name || entry->unit == "init.scope");
  if (child && (line.speaker.starts_with('(') || line.speaker.ends_with(notice.name))) return true;
  // With no speaker at all, "Started X" could be anyone's.
  return line.speaker.empty() ? notice.label.empty() : RE2::FullMatch(line.speaker, *row.speaker);
}

// On success, `text` is left with what follows the match.
std::optional<Notice> Lookout::understand(int index, const Line& line, std::string_view& text) {
  const Row& row = rows_[index];
  const Groups groups(scanner_.pattern(index), text, RE2::ANCHOR_START);
  if (!groups) return std::nullopt;
  Notice notice{.supervisor = row.supervisor,
                .act = row.wording->act,
                .telling = row.wording->telling,
                .name = groups["name"].value_or(std::string(row.supervisor->service)),
                .label = groups["label"].value_or(""),
                .id = groups["id"].value_or(""),
                .worker = groups["worker"].value_or("")};
  if (!may_say(row, line, notice)) return std::nullopt;
  if (const auto pod = groups["pod"]) notice.name = *groups["space"] + "/" + *pod + "/" + notice.name;
  if (const auto times = groups["times"]) {
    notice.times = std::max(1, number_in<int>(*times));
    notice.span = std::chrono::seconds(number_in<int>(*groups["seconds"]));
  }
  if (const auto code = groups["code"]) notice.status = number_in<std::uint16_t>(*code);
  if (const auto signal = groups["signal"]) notice.status = 128 + signal_in(*signal);
  notice.by_signal = groups["signal"].has_value();
  if (row.supervisor->output == Output::by_speaker) {
    notice.user = line.pid > 1 && notice.act != Act::remark;
    if (line.entry != nullptr && !line.entry->about.empty() && notice.name.empty()) {
      if (!line.entry->about.ends_with(".service")) return std::nullopt;
      notice.name = printable(line.entry->about.substr(0, longest_name));
    }
  }
  notice.text = text.substr(0, 4000);
  text.remove_prefix(groups.size());
  return notice;
}

void Lookout::scan(const Block& block, const Visit& visit) {
  scanner_.scan(block.text, [&](std::string_view raw, std::span<const int> candidates) {
    const Line line = parse_line(block, raw);
    for (const int index : candidates) {
      auto rest = line.body;
      auto notice = understand(index, line, rest);
      // What looked like a host and a speaker may be the supervisor's own first words.
      if (!notice && line.pid == 0 && line.rest.size() > line.message.size() &&
          rows_[index].speaker == nullptr) {
        notice = understand(index, line, rest = line.rest);
      }
      if (!notice) continue;
      const auto at = judged_at(block, raw, line.at, horizon_);
      // The kubelet lists all of a pod's failing containers in one line.
      for (std::string again; at && notice; notice = understand(index, line, rest)) {
        place(*notice, line, block, *at);
        const bool more = notice->act == Act::backing_off;
        visit(std::move(*notice), raw);
        if (!more) break;
        rest = again = ".go:0] " + std::string(rest.substr(0, 4000));
      }
      return;
    }
  });
  if (!starts_) return;
  starts_->scan(block.text, [&](std::string_view raw, std::span<const int>) {
    const auto text = valid_utf8(raw);
    const Groups groups(starts_->pattern(0), text, RE2::UNANCHORED);
    if (!groups) return;
    const Line line = parse_line(block, raw);
    const auto at = judged_at(block, raw, line.at, horizon_);
    if (!at || line.speaker == "docker events") return;
    Notice notice{.supervisor = &unseen_supervisor(),
                  .act = Act::started,
                  .name = groups["service"].value_or(groups["instance"].value_or(""))};
    if (line.entry != nullptr) notice.label = printable(line.entry->unit);
    if (notice.label.empty() && line.pid > 0) notice.label = printable(line.speaker);
    place(notice, line, block, *at);
    visit(std::move(notice), raw);
  });
}

}  // namespace barkonce::detect
