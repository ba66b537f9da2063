#include "log_reader.hpp"

#include <spdlog/spdlog.h>

#include "barkonce/model/json.hpp"

namespace barkonce {
namespace {

constexpr int memory_version = 1;
constexpr Duration shortest_pause = 1s;
constexpr Duration longest_pause = 30s;

std::set<std::string> forgotten_in(const Json& saved) {
  std::set<std::string> instances;
  for (const Json& instance : member(saved, "forgotten")) instances.insert(text_of(instance));
  return instances;
}

}  // namespace

void LogReader::shift(Duration step) { step_ += step; }

void LogReader::forget(const std::set<std::string>& instances, bool unread_too) {
  closed_.insert(instances.begin(), instances.end());
  closing_unread_ = unread_too;
}

std::string LogReader::with_forgotten(const std::string& checkpoint, const std::set<std::string>& instances) {
  Json saved = parse_json(checkpoint);
  if (!saved.is_object()) return checkpoint;
  auto all = forgotten_in(saved);
  all.insert(instances.begin(), instances.end());
  saved["forgotten"] = all;
  return dump(saved);
}

void LogReader::read(const LogCheck& check, const Run& run) noexcept {
  report = {};
  descriptors.clear();
  again.reset();
  try {
    if (!detector_) open(check);
    if (step_ != step_applied_) detector_->shift(step_ - std::exchange(step_applied_, step_));
    for (const auto& instance : closed_) detector_->forget(instance);
    poll(run);
    conclude(run);
    save_if_due(check);
  } catch (const std::exception& error) {
    // What was read but not saved is read again.
    report = {.blind = error.what()};
    descriptors.clear();
    again.reset();
    inputs_.clear();
    detector_.reset();
    failing_.clear();
  }
  // Nothing wakes it when descriptors or threads are free again.
  pause_ = report.blind ? std::clamp(2 * pause_, shortest_pause, longest_pause) : 0ms;
  if (report.blind) look_again_in(pause_);
}

void LogReader::open(const LogCheck& check) {
  try {
    open(check, memory_);
  } catch (const Json::exception& error) {
    spdlog::warn("what a {} check had stored is damaged, so it starts afresh: {}", check.kind(),
                 error.what());
    open(check, "");
  }
}

void LogReader::open(const LogCheck& check, const std::string& checkpoint) {
  Json saved = parse_json(checkpoint);
  if (member(saved, "version") != memory_version) saved = {};
  detector_ = check.detector();
  step_applied_ = {};
  if (const Json& own = member(saved, check.kind()); own.is_string()) detector_->restore(text_of(own));
  for (const auto& instance : forgotten_in(saved)) detector_->forget(instance);

  inputs_.clear();
  const auto add = [&](const char* name, auto follow, const auto&... settings) {
    inputs_.push_back({name, std::bind_front(follow, settings...), text_of(member(saved, name))});
  };
  const LogSources& sources = check.sources();
  // Docker goes first, to say which containers dockerd's own log need not tell of.
  if (sources.docker) add("docker", logs::follow_docker, *sources.docker);
  if (!sources.files.empty()) add("files", logs::follow_files, sources.files);
  if (sources.journal) add("journal", logs::follow_journal, *sources.journal, sources.vital_units);
  for (Input& input : inputs_) connect(input);
}

// A source that lacks a thread or a descriptor must not keep the others from being read.
void LogReader::connect(Input& input) {
  try {
    input.source = input.follow({input.saved, daemon_, detector_->horizon()});
    input.saved = {};
  } catch (const std::runtime_error& error) {
    report.blind = fmt::format("cannot read its `{}`: {}", input.name, error.what());
  }
}

void LogReader::poll(const Run& run) {
  for (Input& input : inputs_) {
    if (!input.source) connect(input);
    if (!input.source) continue;
    const auto polled = input.source->poll(run.now, [&](const Block& block) { detector_->read(block); });
    report.more |= polled.more;
    if (polled.blind) report.blind = polled.blind;
    if (polled.gap) report.gap = polled.gap;
    if (polled.again) look_again_in(*polled.again);
    if (input.source->descriptor() >= 0) descriptors.push_back(input.source->descriptor());
    if (polled.moved) pace_.moved();
    if (polled.must_save) pace_.changed();
    report.urgent |= polled.urgent;
  }
  report.urgent |= report.gap.has_value();  // After a crash, the same gap would be found and told again.
}

void LogReader::conclude(const Run& run) {
  if (closing_unread_) {
    for (const auto& instance : closed_) detector_->forget(instance);
    report.observations = detector_->take();
    std::erase_if(report.observations, [&](const auto& one) { return closed_.contains(one.instance); });
  }
  if (!report.more) detector_->conclude(run.now, report.blind ? std::nullopt : std::optional(run.open));
  std::ranges::move(detector_->take(), std::back_inserter(report.observations));
  if (const auto change = detector_->next_change(); change && !report.blind)
    look_again_in(std::max(*change - run.now, 0ms) + 2ms);
  if (!report.gap) report.gap = detector_->overflow();
}

bool LogReader::verdicts_changed() {
  for (const auto& instance : closed_) failing_.erase(instance);
  bool changed = false;
  for (const Observation& one : report.observations) {
    changed |= one.verdict == Verdict::failing ? failing_.insert(one.instance).second
                                               : failing_.erase(one.instance) > 0;
  }
  return changed;
}

// A line that changes a verdict is saved with that change, or a crash would have it told again.
void LogReader::save_if_due(const LogCheck& check) {
  if (detector_->changed()) pace_.changed();
  const Duration now = steady_time();
  const auto reached = [&](std::optional<Duration> time) { return time && *time <= now; };
  const Duration window = detector_->horizon();
  const bool news = verdicts_changed();
  report.urgent |= news || !closed_.empty() || step_ != 0ms || reached(pace_.urgent_at(window));
  const bool last = !daemon_ && !report.more && pace_.unsaved();
  if (report.urgent || last || reached(pace_.due_at(window))) report.checkpoint = save(check, report.urgent);
  if (const auto due = pace_.due_at(window)) look_again_in(*due - now);
}

std::optional<std::string> LogReader::save_rest(const LogCheck& check) {
  return detector_ && pace_.unsaved() && step_ == 0ms ? save(check, true) : std::nullopt;
}

std::optional<std::string> LogReader::save(const LogCheck& check, bool urgent) {
  Json saved{{"version", memory_version}, {check.kind(), detector_->save()}};
  for (const Input& input : inputs_) saved[input.name] = input.source ? input.source->save() : input.saved;
  const std::string before = std::exchange(memory_, dump(saved));
  pace_.saved(memory_.size(), urgent, steady_time());
  closed_.clear();
  step_ = step_applied_ = {};
  return urgent || memory_ != before ? std::optional(memory_) : std::nullopt;
}

}  // namespace barkonce
