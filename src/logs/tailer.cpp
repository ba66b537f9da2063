#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "file_reader.hpp"
#include "tracker.hpp"

namespace barkonce::logs {
namespace {

constexpr Duration look_saved_every = 15min;  // Less than lies between any two zones.

// Works in rounds, each in as many polls as it takes. A round reads the files that inotify names. If files
// have come or gone, or from time to time, it lists them all first.
class Tailer : public Source {
 public:
  Tailer(std::vector<std::string> globs, const Following& following)
      : globs_(std::move(globs)),
        memory_(following.saved),
        watcher_(following.daemon ? std::make_unique<Watcher>(globs_) : nullptr),
        tracker_(memory_, held_, watcher_.get()),
        reader_(memory_, following) {}

  int descriptor() const override { return watcher_ ? watcher_->descriptor() : -1; }
  std::string save() const override { return memory_.save(); }

  Polled poll(Time now, const Sink& sink) override {
    follow_clock(now);
    // It goes on without one if the other polls are stuck, perhaps on a dead mount.
    const Permit permit = ask_for(Use::poll, 3s);
    Pass pass{now, sink};
    if (stage_ == Stage::idle) begin_round(pass);
    if (stage_ == Stage::searching && tracker_.search(pass.slice)) enqueue(tracker_.take_unread());
    if (stage_ == Stage::reading && read_queue(pass)) end_round(pass);
    return report(pass);
  }

 private:
  enum class Stage : std::uint8_t { idle, searching, reading };

  // After a step of the wall clock, what happened a moment ago must still seem so.
  void follow_clock(Time now) {
    const Time origin = now - steady_time();
    const Duration step = origin - std::exchange(origin_, origin).value_or(origin);
    if (std::chrono::abs(step) <= 2s) return;
    memory_.looked += step;
    for (Followed& file : memory_.files) {
      file.active += step;
      if (file.behind) *file.behind += step;
    }
    for (Departed& departed : memory_.departed) departed.at += step;
    tracker_.changed = true;
  }

  // Listing costs as much as there are files, so the pause after it grows with them.
  Duration pause(std::chrono::microseconds per_file) const {
    return memory_.few() ? 0ms : std::chrono::floor<Duration>(per_file * std::ssize(memory_.files));
  }

  void list_within(Duration wait) {
    const Duration due = std::max(steady_time() + wait, listed_at_ + pause(100us));
    list_by_ = std::min(list_by_.value_or(due), due);
  }

  void list_later() {
    if (watcher_) list_within(1s + pause(500us));
  }

  void begin_round(const Pass& pass) {
    auto news = watcher_ ? watcher_->listen(pass.buffer) : Watcher::News{};
    if (news.rearranged) list_within(0ms);
    // inotify hears nothing of what other machines write to a network disk.
    const Duration routine = news.any ? std::max<Duration>(10s, pause(6ms)) : pause(1ms);
    listing_ = steady_time() >= std::min(list_by_.value_or(Duration::max()), listed_at_ + routine);
    if (listing_) {
      list_all(pass.now);
    } else {
      for (Followed* const file : news.written) {
        if (!file->behind) file->behind = memory_.looked;
        file->modified = state_of(file->path).value_or(FileState{}).modified;
      }
      enqueue(std::move(news.written));
    }
    began_ = steady_time();
  }

  void list_all(Time now) {
    list_by_.reset();
    unreadable_.reset();
    reader_.forget_files();
    if (watcher_) watcher_->watch_folders();
    const Listing listing = list(globs_, memory_.globs, memory_.vacated, memory_.newest);
    unlisted_ = listing.problem;
    if (listing.overflow) gaps_.push_back(*listing.overflow);
    newest_ = listing.files.empty() ? memory_.newest : listing.newest;
    tracker_.compare(listing, now);
    if (const std::set globs(globs_.begin(), globs_.end()); globs != memory_.globs) {
      memory_.globs = globs;
      memory_.vacated.clear();
      tracker_.changed = true;
    }
    listed_at_ = steady_time();
    stage_ = Stage::searching;
  }

  // The oldest lines come first, and an original before its copy.
  void enqueue(std::vector<Followed*> files) {
    std::ranges::stable_sort(files, {}, [](const Followed* file) {
      return std::tuple(!file->rotated, !file->astray, file->modified, file->undecided);
    });
    queue_.assign(files.begin(), files.end());
    stage_ = Stage::reading;
  }

  // False if the slice ended first.
  bool read_queue(Pass& pass) {
    while (!queue_.empty()) {
      Followed& file = *queue_.front();
      try {
        if (!reader_.read(file, listing_, pass)) break;
        watcher_ ? held_.keep_or_close(file) : held_.close(file);
      } catch (const std::system_error& error) {
        unreadable_ = fmt::format("cannot read {}: {}", file.path, error.code().message());
        held_.close(file);
        list_later();
      }
      queue_.pop_front();
      if (pass.slice.over()) break;
    }
    auto notes = reader_.take_notes();
    tracker_.changed |= notes.must_save;
    outdated_ |= notes.outdated;
    if (notes.outdated) list_within(0ms);
    if (notes.waiting) list_later();
    std::ranges::move(notes.gaps, std::back_inserter(gaps_));
    return queue_.empty();
  }

  void end_round(const Pass& pass) {
    stage_ = Stage::idle;
    memory_.looked = pass.now - (steady_time() - began_);
    const bool outdated = std::exchange(outdated_, false);
    repeats_ = outdated || (listing_ && !watcher_ && tracker_.searching()) ? repeats_ + 1 : 0;
    if (!listing_) return;
    if (!outdated) memory_.newest = newest_;
    for (const auto& path : outdated ? std::vector<std::string>{} : tracker_.take_lost(unlisted_.has_value()))
      gaps_.push_back(path + " was truncated, deleted or moved out of reach, and may have held unread lines");
    reader_.forget_files();
    tracker_.tidy(pass);
    // The file behind a link can be replaced in a folder that is not watched.
    const bool vacant =
        !memory_.vacated.empty() && std::ranges::any_of(memory_.files, [&](const Followed& file) {
          return file.rotated && pass.now < file.active + 10s;
        });
    if (vacant || tracker_.searching() || (watcher_ && !watcher_->complete())) list_later();
  }

  Polled report(const Pass& pass) {
    // A file whose identity changes with every look must not keep it busy.
    constexpr int most_repeats = 5;
    const bool repeat = repeats_ > 0 && repeats_ <= most_repeats && (!watcher_ || list_by_ <= steady_time());
    if (repeat && !watcher_) list_by_ = steady_time();
    Polled polled{.more = stage_ != Stage::idle || repeat, .blind = unreadable_ ? unreadable_ : unlisted_};
    // The more files there are, the more slices a round takes, so they are not all saved after each.
    if (memory_.few() || !polled.more || !gaps_.empty())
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

    // Saving writes a row for every file, which is worth it only if it spares as much reading.
    unsaved_bytes_ += pass.slice.bytes;
    const bool worth_it =
        unsaved_bytes_ > 0 && (memory_.few() || unsaved_bytes_ > 100 * memory_.files.size());
    polled.moved = worth_it || (!watcher_ && !polled.more) || steady_time() >= saved_at_ + look_saved_every;
    if (polled.moved || polled.must_save) {
      unsaved_bytes_ = 0;
      saved_at_ = steady_time();
    }
    return polled;
  }

  std::vector<std::string> globs_;
  TailerMemory memory_;
  HeldFiles held_;
  std::unique_ptr<Watcher> watcher_;  // Only a daemon has one.
  Tracker tracker_;
  FileReader reader_;

  Stage stage_ = Stage::idle;
  bool listing_ = false;   // This round began with one.
  bool outdated_ = false;  // A file has been rotated since the last.
  int repeats_ = 0;        // How many rounds in a row have asked for another.
  std::int64_t newest_ = 0;
  std::deque<Followed*> queue_;
  std::optional<std::string> unlisted_;
  std::optional<std::string> unreadable_;
  std::vector<std::string> gaps_;
  std::uint64_t unsaved_bytes_ = 0;

  std::optional<Time> origin_;  // Of the steady clock, which the times below are on.
  Duration began_{};
  Duration listed_at_{};
  Duration urgent_from_{};
  std::optional<Duration> list_by_ = 0ms;
  Duration saved_at_ = steady_time();
};

}  // namespace

std::unique_ptr<Source> follow_files(std::vector<std::string> globs, const Following& following) {
  return std::make_unique<Tailer>(std::move(globs), following);
}

}  // namespace barkonce::logs
