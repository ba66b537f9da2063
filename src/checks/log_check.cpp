#include "barkonce/checks/log_check.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "barkonce/model/json.hpp"

namespace barkonce {
namespace {

constexpr int memory_version = 1;

// Lines that matched nothing can be read again, so they are not worth a write to disk each.
constexpr Duration saving_interval = 10s;

// A log that is written all the time is read this often, and a burst of this many writes each at once.
constexpr Duration busy_interval = 100ms;
constexpr int burst = 30;

}  // namespace

// All that the reading thread touches. The loop looks at it only between runs.
class LogCheck::Reader {
 public:
  Reader(std::string memory, bool daemon) : memory_(std::move(memory)), daemon_(daemon) {}

  std::vector<std::string> closed;  // Kept until the forgetting of them is saved.
  Report report;
  std::vector<int> descriptors;
  std::optional<Duration> again;

  void read(const LogCheck& check, const Run& run) noexcept {
    report = {};
    descriptors.clear();
    again.reset();
    try {
      if (!detector_) open(check);
      for (const auto& instance : closed) detector_->forget(instance);
      poll(check, run);
      closed.clear();
    } catch (const std::exception& error) {
      // What was read but not stored is read again.
      report = {.blind = error.what()};
      descriptors.clear();
      sources_.clear();
      detector_.reset();
    }
  }

 private:
  void open(const LogCheck& check) {
    const Json saved = parse_json(memory_);
    try {
      open(check, member(saved, "version") == memory_version ? saved : Json());
    } catch (const Json::exception& error) {
      spdlog::warn("what a {} check had stored is damaged, so it starts afresh: {}", check.kind(),
                   error.what());
      open(check, Json());
    }
  }

  void open(const LogCheck& check, const Json& saved) {
    detector_ = check.detector();
    if (const Json& own = member(saved, check.kind()); own.is_string()) detector_->restore(text_of(own));
    const auto following = [&](std::string_view name) {
      return logs::Following{text_of(member(saved, name)), daemon_, detector_->horizon()};
    };
    const auto& [files, journal, docker, vital_units] = check.sources_;
    sources_.clear();
    // Docker goes first, to say which containers dockerd's own log need not tell of.
    if (docker) sources_.emplace_back("docker", logs::follow_docker(*docker, following("docker")));
    if (!files.empty()) sources_.emplace_back("files", logs::follow_files(files, following("files")));
    if (journal)
      sources_.emplace_back("journal", logs::follow_journal(*journal, vital_units, following("journal")));
  }

  void poll(const LogCheck& check, const Run& run) {
    const auto by = [&](Duration wait) { again = std::min(again.value_or(wait), wait); };
    bool must_save = false;
    for (const auto& [name, source] : sources_) {
      const auto polled = source->poll(run.now, [&](const Block& block) { detector_->read(block); });
      report.more |= polled.more;
      if (polled.blind) report.blind = polled.blind;
      if (polled.gap) report.gap = polled.gap;
      if (polled.again) by(*polled.again);
      if (source->descriptor() >= 0) descriptors.push_back(source->descriptor());
      must_save |= polled.must_save;
      unsaved_ |= polled.moved;
    }
    if (!report.more) detector_->conclude(run.now, report.blind ? std::nullopt : std::optional(run.open));
    report.observations = detector_->take();
    if (const auto change = detector_->next_change(); change && !report.blind)
      by(std::max(*change - run.now, 0ms) + 2ms);
    if (!report.gap) report.gap = detector_->overflow();

    const bool due = !daemon_ || steady_time() >= saved_at_ + saving_interval;
    if (must_save || detector_->changed() || (unsaved_ && due)) save(check);
    if (unsaved_) by(saving_interval);
  }

  void save(const LogCheck& check) {
    Json saved{{"version", memory_version}, {check.kind(), detector_->save()}};
    for (const auto& [name, source] : sources_) saved[name] = source->save();
    if (auto text = dump(saved); text != memory_) report.memory = memory_ = std::move(text);
    saved_at_ = steady_time();
    unsaved_ = false;
  }

  std::string memory_;
  bool daemon_;
  std::unique_ptr<Detector> detector_;
  std::vector<std::pair<const char*, std::unique_ptr<logs::Source>>> sources_;
  bool unsaved_ = false;
  Duration saved_at_{};
};

void LogCheck::start(const Start& start) {
  reader_ = std::make_shared<Reader>(start.memory, start.daemon);
  if (start.daemon) wake_ = start.wake;
}

void LogCheck::stop() {
  wake_ = nullptr;
  waits_.clear();
}

void LogCheck::run(World& world, const Run& run, Done done) {
  waits_.clear();
  if (!reader_) reader_ = std::make_shared<Reader>("", false);
  std::ranges::move(std::exchange(closed_, {}), std::back_inserter(reader_->closed));
  const auto self = std::static_pointer_cast<LogCheck>(shared_from_this());
  world.loop().offload([self, reader = reader_, run] { reader->read(*self, run); },
                       [self, reader = reader_, &loop = world.loop(), done = std::move(done)] {
                         if (self->wake_ && !reader->report.more) self->listen(loop);
                         done(std::move(reader->report));
                       });
}

bool LogCheck::forget(const std::string& instance) {
  closed_.push_back(instance);
  return true;
}

void LogCheck::listen(Loop& loop) {
  for (const int descriptor : reader_->descriptors) {
    waits_.push_back(loop.when_readable(descriptor, [this, &loop] { hear_news(loop); }));
  }
  if (reader_->again) waits_.push_back(loop.after(*reader_->again, wake_));
}

void LogCheck::hear_news(Loop& loop) {
  waits_.clear();
  const Duration now = steady_time();
  rested_ = std::max(rested_, now) + busy_interval;
  const Duration wait = rested_ - now - burst * busy_interval;
  if (wait <= 0ms) return wake_();
  waits_.push_back(loop.after(wait, wake_));
}

}  // namespace barkonce
