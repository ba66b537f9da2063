#include "journal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <future>
#include <thread>

#include "barkonce/detect/decoder.hpp"
#include "barkonce/logs/source.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/system/loop.hpp"
#include "clock_steps.hpp"
#include "journal_gaps.hpp"
#include "lines.hpp"
#include "spare_descriptors.hpp"

namespace barkonce::logs {
namespace {

constexpr int entries_per_slice = 50'000;
constexpr std::size_t descriptors_to_open = 4;  // A file, and the folders on the way to it.

// libsystemd lets only one thread ever touch a journal, and polls come from any.
class OwnThread {
 public:
  // Throws if the thread cannot be started.
  void start() {
    if (thread_.joinable()) return;
    thread_ = std::jthread([this](const std::stop_token& stop) {
      std::unique_lock lock(mutex_);
      while (ready_.wait(lock, stop, [&] { return task_.valid(); })) std::exchange(task_, {})();
    });
  }

  void run(std::function<void()> work) {
    std::packaged_task<void()> task(std::move(work));
    auto result = task.get_future();
    {
      const std::scoped_lock lock(mutex_);
      task_ = std::move(task);
    }
    ready_.notify_one();
    result.get();
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any ready_;
  std::packaged_task<void()> task_;
  std::jthread thread_;
};

struct JournalMemory {
  std::string folder;
  std::string cursor;  // Of the last entry read.
  std::optional<Time> first_sight;
  bool caught_up = false;
};
BARKONCE_STORED(JournalMemory, folder, cursor, first_sight, caught_up)

class JournalSource : public Source {
 public:
  JournalSource(std::string folder, std::vector<std::string> units, const Following& following)
      : units_(std::move(units)), daemon_(following.daemon), horizon_(following.horizon) {
    if (!following.saved.empty()) Json::parse(following.saved).get_to(memory_);
    if (memory_.folder != folder) memory_ = {std::move(folder)};
  }
  ~JournalSource() override {
    if (journal_) thread_.run([&] { journal_.reset(); });
  }

  int descriptor() const override { return descriptor_; }
  std::string save() const override { return dump(memory_); }

  Polled poll(Time now, const Sink& sink) override {
    Polled polled{.must_save = !memory_.caught_up};
    if (!memory_.first_sight) memory_.first_sight = now;
    steps_.look(wall_time(), steady_time());
    try {
      thread_.start();
      journal_.get_deleter() = sd_journal_close;  // This loads libsystemd.
    } catch (const std::runtime_error& error) {
      return {.blind = fmt::format("cannot start to read {}: {}", name(), error.what()), .again = 2s};
    }
    thread_.run([&] {
      try {
        refresh(now);
        read(now, sink, polled);
        polled.blind = lack();
      } catch (const std::system_error& error) {
        polled.blind = fmt::format("cannot read {}: {}", name(), error.code().message());
      }
      // A folder that is made anew is found only by opening it again, and so is any file without inotify.
      if (polled.blind || (daemon_ && descriptor_ < 0 && !polled.more)) close();
    });
    if (descriptor_ < 0) polled.again = 1s;
    polled.must_save |= polled.gap.has_value();
    return polled;
  }

 private:
  std::string name() const {
    return memory_.folder.empty() ? "the journal" : "the journal in " + memory_.folder;
  }

  void close() {
    journal_.reset();
    descriptor_ = -1;
  }

  void refresh(Time now) {
    const bool changed = !journal_ || checked(sd_journal_process(journal_.get())) == SD_JOURNAL_INVALIDATE;
    if (!journal_) {
      sd_journal* opened = nullptr;
      checked(memory_.folder.empty() ? sd_journal_open(&opened, SD_JOURNAL_LOCAL_ONLY)
                                     : sd_journal_open_directory(&opened, memory_.folder.c_str(), 0));
      journal_.reset(opened);
      descriptor_ = daemon_ ? std::max(-1, sd_journal_get_fd(opened)) : -1;
    }
    // libsystemd leaves out a file that it cannot open, and the cursor would move past its entries.
    if (const auto lack = lack_of_descriptors(descriptors_to_open)) throw std::system_error(lack);
    if (changed) seek(now);
  }

  // Files have come or gone, perhaps with the cursor's entry.
  void seek(Time now) {
    sd_journal* const journal = journal_.get();
    sought_ = JournalPlace::read(memory_.cursor);
    if (sought_ && started_anew(now)) return void(checked(sd_journal_seek_head(journal)));
    if (!memory_.cursor.empty() && sd_journal_seek_cursor(journal, memory_.cursor.c_str()) >= 0) return;
    // What appears in a folder that was empty is read from its start.
    const bool appeared = memory_.caught_up && memory_.cursor.empty() && !memory_.folder.empty();
    checked(appeared ? sd_journal_seek_head(journal) : sd_journal_seek_realtime_usec(journal, earliest()));
  }

  // A journal in memory is lost at a reboot. If the clock is then behind, the cursor would hide the new one.
  bool started_anew(Time now) {
    if (sought_->at <= now + 2s) return false;
    sd_journal* const journal = journal_.get();
    const auto first =
        sd_journal_seek_head(journal) >= 0 && sd_journal_next(journal) > 0 ? place() : std::nullopt;
    const auto last =
        sd_journal_seek_tail(journal) >= 0 && sd_journal_previous(journal) > 0 ? place() : std::nullopt;
    return first && last && first->boot == last->boot && first->boot != sought_->boot &&
           first->series != sought_->series && last->series != sought_->series;
  }

  std::string cursor() const {
    char* text = nullptr;
    if (sd_journal_get_cursor(journal_.get(), &text) < 0) return {};
    return std::unique_ptr<char, decltype(&std::free)>(text, std::free).get();
  }

  std::optional<JournalPlace> place() const { return JournalPlace::read(cursor()); }

  // Whether the first entry after a seek is the cursor's own. If that is gone, more may be.
  bool was_read(Polled& polled) {
    const auto here = place();
    const auto sought = std::exchange(sought_, std::nullopt);
    if (sd_journal_test_cursor(journal_.get(), memory_.cursor.c_str()) > 0) return true;
    if (!here || !sought) return false;
    if (here->is_copy_of(*sought)) return true;
    if (here->leaves_gap_after(*sought) && sees_all()) {
      polled.gap = fmt::format("entries of {} from {} to {} were removed before they were read", name(),
                               local_time(sought->at), local_time(here->at));
    }
    return false;
  }

  // Someone who may read only their own entries finds numbers missing all the time.
  bool sees_all() const {
    const auto readable = [](const std::string& path) { return access(path.c_str(), R_OK) == 0; };
    return !memory_.folder.empty() ||
           std::ranges::any_of(expand("/{var,run}/log/journal/*/system.journal"), readable);
  }

  void read(Time now, const Sink& sink, Polled& polled) {
    sd_journal* const journal = journal_.get();
    Calendar calendar(now, true);
    JournalFields fields;
    Messages messages;
    const auto deliver = [&] {
      if (memory_.caught_up) {
        for (Entry& entry : messages.entries) entry.at = steps_.corrected(entry.at.value_or(now));
        if (auto dropped = suppressed(messages, units_)) polled.gap = std::move(dropped);
      }
      if (!messages.text.empty())
        sink({messages.text, messages.entries, "journal", calendar, !memory_.caught_up});
      messages.clear();
    };
    int count = 0;
    for (; count < entries_per_slice && checked(sd_journal_next(journal)) > 0; ++count) {
      if (count == 0 && !memory_.cursor.empty() && was_read(polled)) continue;
      read_entry(journal, fields, messages);
      if (messages.text.size() >= Buffer::usual_size) deliver();
    }
    deliver();
    // On first sight all entries may be too old to read, and must stay behind the cursor.
    const bool placed = count > 0 || (memory_.cursor.empty() && sd_journal_seek_tail(journal) >= 0 &&
                                      sd_journal_previous(journal) > 0 && too_old());
    if (const auto here = placed ? cursor() : ""; !here.empty())
      polled.moved = std::exchange(memory_.cursor, here) != here;
    polled.more = count == entries_per_slice;
    memory_.caught_up |= !polled.more;
  }

  // If it is not, it came this very moment, and is read next.
  bool too_old() {
    std::uint64_t at = 0;
    sd_journal_get_realtime_usec(journal_.get(), &at);
    if (at < earliest()) return true;
    sd_journal_seek_realtime_usec(journal_.get(), earliest());
    return false;
  }

  std::uint64_t earliest() const {
    const std::chrono::microseconds start = (*memory_.first_sight - horizon_).time_since_epoch();
    return std::max<std::int64_t>(0, start.count());
  }

  bool empty() const {
    std::uint64_t from = 0;
    return sd_journal_get_cutoff_realtime_usec(journal_.get(), &from, nullptr) <= 0;
  }

  // Without permission, a journal opens well and looks empty.
  std::optional<std::string> lack() const {
    if (!empty()) return std::nullopt;
    return fmt::format("{} is empty or may not be read; reading it takes root or the group systemd-journal",
                       name());
  }

  std::vector<std::string> units_;
  bool daemon_;
  Duration horizon_;
  JournalMemory memory_;
  ClockSteps steps_;
  std::optional<JournalPlace> sought_;  // Until the first entry after a seek has been seen.
  Journal journal_{nullptr, nullptr};
  int descriptor_ = -1;
  OwnThread thread_;
};

}  // namespace

int checked(int result) {
  if (result < 0) throw std::system_error(-result, std::generic_category());
  return result;
}

void read_entry(sd_journal* journal, JournalFields& fields, Messages& messages) {
  const void* data = nullptr;
  std::size_t size = 0;
  for (sd_journal_restart_data(journal); sd_journal_enumerate_available_data(journal, &data, &size) > 0;) {
    const std::string_view field(static_cast<const char*>(data), std::min(size, longest_line));
    const auto equals = field.find('=');
    fields.set(field.substr(0, equals), field.substr(equals + 1));
  }
  std::uint64_t micros = 0;
  if (sd_journal_get_realtime_usec(journal, &micros) >= 0)
    fields.set("__REALTIME_TIMESTAMP", std::to_string(micros));
  fields.finish(messages);
}

std::unique_ptr<Source> follow_journal(std::string folder, std::vector<std::string> units,
                                       const Following& following) {
  return std::make_unique<JournalSource>(std::move(folder), std::move(units), following);
}

}  // namespace barkonce::logs
