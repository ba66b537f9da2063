#include "log_reader.hpp"

#include <spdlog/spdlog.h>

#include "barkonce/model/json.hpp"

namespace barkonce {
namespace {

constexpr int checkpoint_version = 1;
constexpr Duration shortest_backoff = 1s;
constexpr Duration longest_backoff = 30s;

std::set<std::string> forgotten_in(const Json& saved) {
  std::set<std::string> instances;
  for (const Json& instance : member(saved, "forgotten")) instances.insert(text_of(instance));
  return instances;
}

}  // namespace

void LogReader::shift(Duration step) { step_ += step; }

void LogReader::forget(const std::set<std::string>& instances, bool unread_too) {
  closed_.insert(instances.begin(), instances.end());
  forget_unread_ = unread_too;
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
  result = {};
  descriptors.clear();
  next_poll.reset();
  try {
    if (!detector_) open(check);
    if (step_ != step_applied_) detector_->shift(step_ - std::exchange(step_applied_, step_));
    for (const auto& instance : closed_) detector_->forget(instance);
    poll(run);
    conclude(run);
    save_if_due(check);
  } catch (const std::exception& error) {
    // What was read but not saved is read again.
    result = {.blind = error.what()};
    descriptors.clear();
    next_poll.reset();
    inputs_.clear();
    detector_.reset();
    failing_.clear();
  }
  // No event announces that descriptors or threads are free again, so a blind check polls.
  backoff_ = result.blind ? std::clamp(2 * backoff_, shortest_backoff, longest_backoff) : 0ms;
  if (result.blind) poll_again_in(backoff_);
}

void LogReader::open(const LogCheck& check) {
  try {
    open(check, checkpoint_);
  } catch (const Json::exception& error) {
    spdlog::warn("what a {} check had stored is damaged, so it starts afresh: {}", check.kind(),
                 error.what());
    open(check, "");
  }
}

void LogReader::open(const LogCheck& check, const std::string& checkpoint) {
  Json saved = parse_json(checkpoint);
  if (member(saved, "version") != checkpoint_version) saved = {};
  detector_ = check.detector();
  step_applied_ = {};
  if (const Json& own = member(saved, check.kind()); own.is_string()) detector_->restore(text_of(own));
  for (const auto& instance : forgotten_in(saved)) detector_->forget(instance);

  inputs_.clear();
  const auto add = [&](const char* name, auto follow, const auto&... settings) {
    inputs_.push_back({name, std::bind_front(follow, settings...), text_of(member(saved, name))});
  };
  const LogSources& sources = check.sources();
  // Docker goes first, to list the containers for which dockerd's own log is ignored.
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
    result.blind = fmt::format("cannot read its `{}`: {}", input.name, error.what());
  }
}

void LogReader::poll(const Run& run) {
  for (Input& input : inputs_) {
    if (!input.source) connect(input);
    if (!input.source) continue;
    const auto polled = input.source->poll(run.now, [&](const Block& block) { detector_->read(block); });
    result.more |= polled.more;
    if (polled.blind) result.blind = polled.blind;
    if (polled.gap) result.gap = polled.gap;
    if (polled.again) poll_again_in(*polled.again);
    if (input.source->descriptor() >= 0) descriptors.push_back(input.source->descriptor());
    if (polled.moved) schedule_.moved();
    if (polled.must_save) schedule_.changed();
    result.urgent |= polled.urgent;
  }
  result.urgent |= result.gap.has_value();  // Otherwise a crash would report the same gap again.
}

void LogReader::conclude(const Run& run) {
  if (forget_unread_) {
    for (const auto& instance : closed_) detector_->forget(instance);
    result.observations = detector_->take();
    std::erase_if(result.observations, [&](const auto& one) { return closed_.contains(one.instance); });
  }
  if (!result.more) detector_->conclude(run.now, result.blind ? std::nullopt : std::optional(run.open));
  std::ranges::move(detector_->take(), std::back_inserter(result.observations));
  if (const auto change = detector_->next_change(); change && !result.blind)
    poll_again_in(std::max(*change - run.now, 0ms) + 2ms);
  if (!result.gap) result.gap = detector_->overflow();
}

bool LogReader::verdicts_changed() {
  for (const auto& instance : closed_) failing_.erase(instance);
  bool changed = false;
  for (const Observation& one : result.observations) {
    changed |= one.verdict == Verdict::failing ? failing_.insert(one.instance).second
                                               : failing_.erase(one.instance) > 0;
  }
  return changed;
}

// A line that changes a verdict is saved with that change, or a crash would report it again.
void LogReader::save_if_due(const LogCheck& check) {
  if (detector_->changed()) schedule_.changed();
  const Duration now = steady_time();
  const auto reached = [&](std::optional<Duration> time) { return time && *time <= now; };
  const Duration window = detector_->horizon();
  result.urgent |=
      verdicts_changed() || !closed_.empty() || step_ != 0ms || reached(schedule_.urgent_at(window));
  const bool last = !daemon_ && !result.more && schedule_.unsaved();
  if (result.urgent || last || reached(schedule_.due_at(window)))
    result.checkpoint = save(check, result.urgent);
  if (const auto due = schedule_.due_at(window)) poll_again_in(*due - now);
}

std::optional<std::string> LogReader::save_pending(const LogCheck& check) {
  return detector_ && schedule_.unsaved() && step_ == 0ms ? save(check, true) : std::nullopt;
}

std::optional<std::string> LogReader::save(const LogCheck& check, bool urgent) {
  Json saved{{"version", checkpoint_version}, {check.kind(), detector_->save()}};
  for (const Input& input : inputs_) saved[input.name] = input.source ? input.source->save() : input.saved;
  const std::string before = std::exchange(checkpoint_, dump(saved));
  schedule_.saved(checkpoint_.size(), urgent, steady_time());
  closed_.clear();
  step_ = step_applied_ = {};
  return urgent || checkpoint_ != before ? std::optional(checkpoint_) : std::nullopt;
}

}  // namespace barkonce
