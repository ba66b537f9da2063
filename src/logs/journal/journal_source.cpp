#include "barkonce/system/asio.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <future>

#include "barkonce/logs/clock_steps.hpp"
#include "barkonce/logs/lines.hpp"
#include "barkonce/logs/source.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/system/loop.hpp"
#include "barkonce/system/shortage.hpp"
#include "entry.hpp"

namespace barkonce::logs {
namespace {

constexpr int entries_per_poll = 50'000;
constexpr std::size_t descriptors_to_open = 4;  // A file, and the folders on the way to it.

int checked(int result) {
  if (result < 0) throw std::system_error(-result, std::generic_category());
  return result;
}

// The names of the members are keys in the checkpoint.
struct JournalCheckpoint {
  std::string folder;
  std::string cursor;  // The cursor of the last entry read.
  std::optional<Time> first_sight;
  bool caught_up = false;
};
BARKONCE_STORED(JournalCheckpoint, folder, cursor, first_sight, caught_up)

class JournalSource : public Source {
 public:
  JournalSource(std::string folder, std::vector<std::string> units, const FollowOptions& options)
      : units_(std::move(units)), daemon_(options.daemon), horizon_(options.horizon) {
    if (!options.saved.empty()) Json::parse(options.saved).get_to(checkpoint_);
    if (checkpoint_.folder != folder) checkpoint_ = {std::move(folder)};
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): closing a journal does not throw.
  ~JournalSource() override {
    if (journal_) on_own_thread([&] { journal_.reset(); });
  }

  int descriptor() const override { return descriptor_; }
  std::string save() const override { return dump(checkpoint_); }

  PollResult poll(Time now, const Sink& sink) override {
    PollResult polled{.must_save = !checkpoint_.caught_up};
    if (!checkpoint_.first_sight) checkpoint_.first_sight = now;
    clock_steps_.detect(wall_time(), steady_time());
    try {
      start_thread();
      journal_.get_deleter() = sd_journal_close;  // This loads libsystemd.
    } catch (const std::runtime_error& error) {
      return {.blind = fmt::format("cannot start to read {}: {}", name(), error.what()), .again = 2s};
    }
    on_own_thread([&] {
      try {
        refresh(now);
        read(now, sink, polled);
        polled.blind = access_problem();
      } catch (const std::system_error& error) {
        polled.blind = fmt::format("cannot read {}: {}", name(), error.code().message());
      }
      // Only reopening finds a folder that was recreated, or any new file if there is no inotify.
      if (polled.blind || (daemon_ && descriptor_ < 0 && !polled.more)) close();
    });
    if (descriptor_ < 0) polled.again = 1s;
    polled.must_save |= polled.gap.has_value();
    return polled;
  }

 private:
  void start_thread() try {
    if (!thread_) thread_.emplace(1);
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error(error.code().message());
  }

  // libsystemd allows only one thread ever to use a journal, and polls come from any thread.
  void on_own_thread(std::function<void()> work) {
    std::packaged_task<void()> task(std::move(work));
    auto result = task.get_future();
    boost::asio::post(*thread_, [&task] { std::exchange(task, {})(); });
    result.get();
  }

  std::string name() const {
    return checkpoint_.folder.empty() ? "the journal" : "the journal in " + checkpoint_.folder;
  }

  void close() {
    journal_.reset();
    descriptor_ = -1;
  }

  void refresh(Time now) {
    const bool changed = !journal_ || checked(sd_journal_process(journal_.get())) == SD_JOURNAL_INVALIDATE;
    if (!journal_) {
      sd_journal* opened = nullptr;
      checked(checkpoint_.folder.empty() ? sd_journal_open(&opened, SD_JOURNAL_LOCAL_ONLY)
                                         : sd_journal_open_directory(&opened, checkpoint_.folder.c_str(), 0));
      journal_.reset(opened);
      descriptor_ = daemon_ ? std::max(-1, sd_journal_get_fd(opened)) : -1;
    }
    // libsystemd leaves out a file that it cannot open, and the cursor would move past its entries.
    if (const auto shortage = check_free_descriptors(descriptors_to_open)) throw std::system_error(shortage);
    if (changed) seek(now);
  }

  // Positions the journal after files were added or removed. The cursor's entry may be gone.
  void seek(Time now) {
    sd_journal* const journal = journal_.get();
    seek_target_ = JournalCursor::read(checkpoint_.cursor);
    if (seek_target_ && was_recreated(now)) return void(checked(sd_journal_seek_head(journal)));
    if (!checkpoint_.cursor.empty() && sd_journal_seek_cursor(journal, checkpoint_.cursor.c_str()) >= 0)
      return;
    // What appears in a folder that was empty is read from its start.
    const bool appeared = checkpoint_.caught_up && checkpoint_.cursor.empty() && !checkpoint_.folder.empty();
    checked(appeared ? sd_journal_seek_head(journal) : sd_journal_seek_realtime_usec(journal, earliest()));
  }

  // A journal in memory is lost at a reboot. If the clock is then behind, the cursor would hide the new one.
  bool was_recreated(Time now) {
    if (seek_target_->at <= now + 2s) return false;
    sd_journal* const journal = journal_.get();
    const auto first =
        sd_journal_seek_head(journal) >= 0 && sd_journal_next(journal) > 0 ? parsed_cursor() : std::nullopt;
    const auto last = sd_journal_seek_tail(journal) >= 0 && sd_journal_previous(journal) > 0 ? parsed_cursor()
                                                                                             : std::nullopt;
    return first && last && first->boot == last->boot && first->boot != seek_target_->boot &&
           first->sequence != seek_target_->sequence && last->sequence != seek_target_->sequence;
  }

  std::string cursor() const {
    char* text = nullptr;
    if (sd_journal_get_cursor(journal_.get(), &text) < 0) return {};
    return std::unique_ptr<char, decltype(&std::free)>(text, std::free).get();
  }

  std::optional<JournalCursor> parsed_cursor() const { return JournalCursor::read(cursor()); }

  // Whether the first entry after a seek was already read. Reports a gap if entries before it were removed.
  bool was_read(PollResult& polled) {
    const auto here = parsed_cursor();
    const auto target = std::exchange(seek_target_, std::nullopt);
    if (sd_journal_test_cursor(journal_.get(), checkpoint_.cursor.c_str()) > 0) return true;
    if (!here || !target) return false;
    if (here->is_copy_of(*target)) return true;
    if (here->leaves_gap_after(*target) && can_read_all()) {
      polled.gap = fmt::format("entries of {} from {} to {} were removed before they were read", name(),
                               local_time(target->at), local_time(here->at));
    }
    return false;
  }

  // For a user who may read only their own entries, missing sequence numbers are normal.
  bool can_read_all() const {
    const auto readable = [](const std::string& path) { return access(path.c_str(), R_OK) == 0; };
    return !checkpoint_.folder.empty() ||
           std::ranges::any_of(expand_glob("/{var,run}/log/journal/*/system.journal"), readable);
  }

  void read(Time now, const Sink& sink, PollResult& polled) {
    sd_journal* const journal = journal_.get();
    TimestampReader timestamps(now, true);
    JournalFields fields;
    Messages messages;
    const auto deliver = [&] {
      if (checkpoint_.caught_up) {
        for (Entry& entry : messages.entries) entry.at = clock_steps_.corrected(entry.at.value_or(now));
        if (auto dropped = suppression_notice(messages, units_)) polled.gap = std::move(dropped);
      }
      if (!messages.text.empty())
        sink({messages.text, messages.entries, "journal", timestamps, !checkpoint_.caught_up});
      messages.clear();
    };
    int count = 0;
    for (; count < entries_per_poll && checked(sd_journal_next(journal)) > 0; ++count) {
      if (count == 0 && !checkpoint_.cursor.empty() && was_read(polled)) continue;
      read_entry(journal, fields, messages);
      if (messages.text.size() >= ReadBuffer::default_size) deliver();
    }
    deliver();
    // At first all entries may be too old to read. The cursor is then placed after them.
    const bool placed = count > 0 || (checkpoint_.cursor.empty() && sd_journal_seek_tail(journal) >= 0 &&
                                      sd_journal_previous(journal) > 0 && too_old());
    if (const auto here = placed ? cursor() : ""; !here.empty())
      polled.moved = std::exchange(checkpoint_.cursor, here) != here;
    polled.more = count == entries_per_poll;
    checkpoint_.caught_up |= !polled.more;
  }

  // Whether the current entry is too old. Otherwise it has just arrived, and the journal is rewound to read
  // it.
  bool too_old() {
    std::uint64_t at = 0;
    sd_journal_get_realtime_usec(journal_.get(), &at);
    if (at < earliest()) return true;
    sd_journal_seek_realtime_usec(journal_.get(), earliest());
    return false;
  }

  std::uint64_t earliest() const {
    const std::chrono::microseconds start = (*checkpoint_.first_sight - horizon_).time_since_epoch();
    return std::max<std::int64_t>(0, start.count());
  }

  // Without permission, a journal opens without an error and looks empty.
  std::optional<std::string> access_problem() const {
    std::uint64_t from = 0;
    if (sd_journal_get_cutoff_realtime_usec(journal_.get(), &from, nullptr) > 0) return std::nullopt;
    return fmt::format("{} is empty or may not be read; reading it takes root or the group systemd-journal",
                       name());
  }

  std::vector<std::string> units_;
  bool daemon_;
  Duration horizon_;
  JournalCheckpoint checkpoint_;
  ClockSteps clock_steps_;
  std::optional<JournalCursor> seek_target_;  // It is set from a seek until the first entry after it.
  Journal journal_{nullptr, nullptr};
  int descriptor_ = -1;
  std::optional<boost::asio::thread_pool> thread_;
};

}  // namespace

std::unique_ptr<Source> follow_journal(std::string folder, std::vector<std::string> units,
                                       const FollowOptions& options) {
  return std::make_unique<JournalSource>(std::move(folder), std::move(units), options);
}

}  // namespace barkonce::logs
