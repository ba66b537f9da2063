#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "barkonce/logs/clock_steps.hpp"
#include "file_reader.hpp"
#include "tracker.hpp"

namespace barkonce::logs {
namespace {

constexpr Duration longest_unsaved = 15min;  // This is less than the difference between any two time zones.

// Follows the files that match some globs. It works in rounds, and a round may take several polls. A round
// reads the files that inotify reported. If files were created or removed, and also periodically, it first
// lists all files, lets the Tracker compare them with the checkpoint, and searches for the missing ones.
class Tailer : public Source {
 public:
  Tailer(std::vector<std::string> globs, const FollowOptions& options)
      : globs_(std::move(globs)),
        checkpoint_(options.saved),
        watcher_(options.daemon ? std::make_unique<Watcher>(globs_) : nullptr),
        tracker_(checkpoint_, open_files_, watcher_.get()),
        reader_(checkpoint_, options) {}

  int descriptor() const override { return watcher_ ? watcher_->descriptor() : -1; }
  std::string save() const override { return checkpoint_.save(); }

  PollResult poll(Time now, const Sink& sink) override {
    adjust_for_clock_step(now);
    // The poll continues without a permit if the other polls are stuck, perhaps on a dead mount.
    const Permit permit = acquire_permit(DescriptorUse::poll, 3s);
    PollContext context{now, sink};
    if (stage_ == Stage::idle) begin_round(context);
    if (stage_ == Stage::searching && tracker_.search(context.budget)) enqueue(tracker_.take_unread());
    if (stage_ == Stage::reading && read_queue(context)) end_round(context);
    return report(context);
  }

 private:
  enum class Stage : std::uint8_t { idle, searching, reading };

  // After a step of the wall clock, the saved times are moved so that their ages stay the same.
  void adjust_for_clock_step(Time now) {
    const auto detected = clock_steps_.detect(now, steady_time());
    if (!detected) return;
    const Duration step = detected->by;
    checkpoint_.looked += step;
    for (FollowedFile& file : checkpoint_.files) {
      file.active += step;
      if (file.behind) *file.behind += step;
    }
    for (MissingFile& missing : checkpoint_.departed) missing.at += step;
    tracker_.changed = true;
  }

  // The cost of a listing grows with the number of files, and so does the pause after it.
  Duration pause(std::chrono::microseconds per_file) const {
    return checkpoint_.has_few_files()
               ? 0ms
               : std::chrono::floor<Duration>(per_file * std::ssize(checkpoint_.files));
  }

  void list_within(Duration wait) {
    const Duration due = std::max(steady_time() + wait, listed_at_ + pause(100us));
    list_by_ = std::min(list_by_.value_or(due), due);
  }

  void list_later() {
    if (watcher_) list_within(1s + pause(500us));
  }

  void begin_round(const PollContext& context) {
    auto changes = watcher_ ? watcher_->read_changes(context.buffer) : Watcher::Changes{};
    if (changes.needs_listing) list_within(0ms);
    // inotify does not report what other machines write to a network disk.
    const Duration routine = changes.any ? std::max<Duration>(10s, pause(6ms)) : pause(1ms);
    listing_ = steady_time() >= std::min(list_by_.value_or(Duration::max()), listed_at_ + routine);
    if (listing_) {
      list_all(context.now);
    } else {
      for (FollowedFile* const file : changes.written) {
        if (!file->behind) file->behind = checkpoint_.looked;
        file->modified = state_of(file->path).value_or(FileState{}).modified;
      }
      enqueue(std::move(changes.written));
    }
    began_ = steady_time();
  }

  void list_all(Time now) {
    list_by_.reset();
    read_error_.reset();
    reader_.forget_files();
    if (watcher_) watcher_->watch_folders();
    const Listing listing = list_files(globs_, checkpoint_.globs, checkpoint_.vacated, checkpoint_.newest);
    listing_error_ = listing.problem;
    if (listing.overflow) gaps_.push_back(*listing.overflow);
    newest_ = listing.files.empty() ? checkpoint_.newest : listing.newest;
    tracker_.compare(listing, now);
    if (const std::set globs(globs_.begin(), globs_.end()); globs != checkpoint_.globs) {
      checkpoint_.globs = globs;
      checkpoint_.vacated.clear();
      tracker_.changed = true;
    }
    listed_at_ = steady_time();
    stage_ = Stage::searching;
  }

  // The oldest lines come first, and an original before its copy.
  void enqueue(std::vector<FollowedFile*> files) {
    std::ranges::stable_sort(files, {}, [](const FollowedFile* file) {
      return std::tuple(!file->rotated, !file->unreachable, file->modified, file->undecided);
    });
    queue_.assign(files.begin(), files.end());
    stage_ = Stage::reading;
  }

  // Returns false if the budget ran out first.
  bool read_queue(PollContext& context) {
    while (!queue_.empty()) {
      FollowedFile& file = *queue_.front();
      try {
        if (!reader_.read(file, listing_, context)) break;
        watcher_ ? open_files_.keep_or_close(file) : open_files_.close(file);
      } catch (const std::system_error& error) {
        read_error_ = fmt::format("cannot read {}: {}", file.path, error.code().message());
        open_files_.close(file);
        list_later();
      }
      queue_.pop_front();
      if (context.budget.exhausted()) break;
    }
    auto status = reader_.take_status();
    tracker_.changed |= status.must_save;
    outdated_ |= status.outdated;
    if (status.outdated) list_within(0ms);
    if (status.waiting) list_later();
    std::ranges::move(status.gaps, std::back_inserter(gaps_));
    return queue_.empty();
  }

  void end_round(const PollContext& context) {
    stage_ = Stage::idle;
    checkpoint_.looked = context.now - (steady_time() - began_);
    const bool outdated = std::exchange(outdated_, false);
    repeats_ = outdated || (listing_ && !watcher_ && tracker_.searching()) ? repeats_ + 1 : 0;
    if (!listing_) return;
    if (!outdated) checkpoint_.newest = newest_;
    for (const auto& path :
         outdated ? std::vector<std::string>{} : tracker_.take_lost(listing_error_.has_value()))
      gaps_.push_back(path + " was truncated, deleted or moved out of reach, and may have held unread lines");
    reader_.forget_files();
    tracker_.prune(context);
    // The file behind a link can be replaced in a folder that is not watched.
    const bool vacant =
        !checkpoint_.vacated.empty() && std::ranges::any_of(checkpoint_.files, [&](const FollowedFile& file) {
          return file.rotated && context.now < file.active + 10s;
        });
    if (vacant || tracker_.searching() || (watcher_ && !watcher_->complete())) list_later();
  }

  PollResult report(const PollContext& context) {
    // A file whose identity changes with every listing must not keep the tailer busy.
    constexpr int most_repeats = 5;
    const bool repeat = repeats_ > 0 && repeats_ <= most_repeats && (!watcher_ || list_by_ <= steady_time());
    if (repeat && !watcher_) list_by_ = steady_time();
    PollResult polled{.more = stage_ != Stage::idle || repeat,
                      .blind = read_error_ ? read_error_ : listing_error_};
    // With many files a round takes many polls, so the checkpoint is saved only after the last.
    if (checkpoint_.has_few_files() || !polled.more || !gaps_.empty())
      polled.must_save = std::exchange(tracker_.changed, false);
    // Only this daemon knows that a file which has gone was read to its end.
    if (watcher_ && tracker_.removed && !polled.more) {
      polled.urgent = steady_time() >= urgent_from_;
      tracker_.removed = !polled.urgent;
      if (polled.urgent) urgent_from_ = steady_time() + 1s + pause(6ms);
      if (!polled.urgent) list_within(urgent_from_ - steady_time());
    }
    if (list_by_)
      polled.again = std::max<Duration>(*list_by_ - steady_time(), repeats_ > most_repeats ? 1s : 1ms);
    if (!gaps_.empty())
      polled.gap = gaps_.front() + (gaps_.size() > 1 ? fmt::format(" (and {} more)", gaps_.size() - 1) : "");
    gaps_.clear();

    // Saving writes a row for every file, which pays only if it avoids at least as much reading.
    unsaved_bytes_ += context.budget.bytes;
    const bool worth_it = unsaved_bytes_ > 0 &&
                          (checkpoint_.has_few_files() || unsaved_bytes_ > 100 * checkpoint_.files.size());
    polled.moved = worth_it || (!watcher_ && !polled.more) || steady_time() >= saved_at_ + longest_unsaved;
    if (polled.moved || polled.must_save) {
      unsaved_bytes_ = 0;
      saved_at_ = steady_time();
    }
    return polled;
  }

  std::vector<std::string> globs_;
  Checkpoint checkpoint_;
  OpenFileCache open_files_;
  std::unique_ptr<Watcher> watcher_;  // Only a daemon has one.
  Tracker tracker_;
  FileReader reader_;
  ClockSteps clock_steps_;

  Stage stage_ = Stage::idle;
  bool listing_ = false;   // This round began with a listing.
  bool outdated_ = false;  // A file has been rotated since the last listing.
  int repeats_ = 0;        // How many rounds in a row have asked for another.
  std::int64_t newest_ = 0;
  std::deque<FollowedFile*> queue_;
  std::optional<std::string> listing_error_;
  std::optional<std::string> read_error_;
  std::vector<std::string> gaps_;
  std::uint64_t unsaved_bytes_ = 0;

  // These times are on the steady clock.
  Duration began_{};
  Duration listed_at_{};
  Duration urgent_from_{};
  std::optional<Duration> list_by_ = 0ms;
  Duration saved_at_ = steady_time();
};

}  // namespace

std::unique_ptr<Source> follow_files(std::vector<std::string> globs, const FollowOptions& options) {
  return std::make_unique<Tailer>(std::move(globs), options);
}

}  // namespace barkonce::logs
