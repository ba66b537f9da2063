// A job's key, and what is kept of its failures.
#include "barkonce/jobs/job.hpp"

#include <fmt/format.h>

#include <cstring>

#include "barkonce/model/crypto.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/store/lock.hpp"
#include "barkonce/store/spare.hpp"
#include "barkonce/store/state.hpp"
#include "barkonce/system/loop.hpp"
#include "chain.hpp"

namespace barkonce {
namespace {

using Phase = JobLedger::Phase;

std::int64_t lock_byte(const Job& job) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, sha256(job.name + '\n' + job.key).data(), sizeof bits);
  return Lock::first_free_byte + static_cast<std::int64_t>(bits >> 2U);
}

JobResult cut_off(const Job& job, const std::string& letter) {
  const std::string words = fmt::format(
      "{} with the key {} was cut off in the middle, and is not repeated blindly", job.name, job.key);
  const std::string command = "barkonce dead retry " + letter;
  print_notice(fmt::format("{}. If it should run again: {}", words, command));
  return {
      .status = 1,
      .observation = Observation{.verdict = Verdict::failing,
                                 .finding = {.summary = words,
                                             .headline = job.name + " was cut off",
                                             .detail = words + ". If it should run again, release the key:",
                                             .command = command}}};
}

class JobRecorder {
 public:
  JobRecorder(const Job& job, std::string database) : job_(job), path_(std::move(database)) {}

  JobResult run() {
    std::optional<Lock> lock;
    if (!job_.key.empty()) {
      const bool waited = !lock.emplace(path_, lock_byte(job_)).try_take();
      if (waited) lock->take();
      if (auto settled = claim_key(waited)) return std::move(*settled);
    }

    ChainResult result = run_chain(job_, [this](const std::string& value, const auto& change) {
      if_store_works([&](JobLedger ledger) { ledger.update_breaker(job_.name, hex(sha256(value)), change); });
    });
    const Phase phase = result.status == 0 ? Phase::succeeded
                        : result.cut_off   ? Phase::cut_off
                                           : Phase::failed;
    const auto entry =
        job_.key.empty() ? std::nullopt : std::optional(JobLedger::Entry{phase, result.status, wall_time()});
    if (result.status == 0) {
      if_store_works([&](JobLedger ledger) {
        if (entry) ledger.record(job_.name, job_.key, *entry);
        if (!worth_reporting_success()) result.observation.reset();
      });
    } else if (result.observation || entry) {
      if_store_works([&](JobLedger ledger) {
        const auto id = add_dead_letter(ledger, std::move(result.attempts), result.cut_off, entry);
        if (result.observation) result.observation->finding.command = "barkonce dead show " + id;
      });
    }
    return result;
  }

 private:
  // Holding the key's lock, so whoever marked it as running is gone. Unset if the job should run.
  std::optional<JobResult> claim_key(bool waited) {
    JobLedger ledger = open();
    const auto entry = ledger.entry(job_.name, job_.key);
    if (entry && entry->phase == Phase::succeeded) {
      print_notice(fmt::format("{} with the key {} succeeded at {}; not running it again", job_.name,
                               job_.key, local_time(entry->at)));
      return JobResult{};
    }
    if (entry && entry->phase == Phase::failed && waited) {
      print_notice(fmt::format("{} with the key {} has just failed in another process", job_.name, job_.key));
      return JobResult{.status = entry->status};
    }
    if (!entry || entry->phase == Phase::failed) {
      ledger.record(job_.name, job_.key, {Phase::running, 0, wall_time()});
      return std::nullopt;
    }
    if (entry->phase == Phase::cut_off) {
      for (const JobDeadLetter& letter : ledger.dead_letters()) {
        if (letter.name == job_.name && letter.key == job_.key) return cut_off(job_, letter.id);
      }
    }
    const Attempt lost{.at = entry->at, .error = "it began, and nothing is known of its end"};
    return cut_off(job_,
                   add_dead_letter(ledger, {lost}, true, JobLedger::Entry{Phase::cut_off, 1, entry->at}));
  }

  std::string add_dead_letter(JobLedger& ledger, std::vector<Attempt> attempts, bool was_cut_off,
                              const std::optional<JobLedger::Entry>& entry) const {
    const JobDeadLetter letter{"job_" + random_hex(16), job_.name,  job_.key, wall_time(),
                               std::move(attempts),     was_cut_off};
    ledger.add_dead_letter(letter, entry);
    return letter.id;
  }

  // Most runs succeed after a success, and those should cost next to nothing.
  bool worth_reporting_success() {
    if (has_spare(path_)) return true;  // The database does not know of the latest failures.
    const auto known = load_reported_alert(*database_, job_.name);
    return !known || known->state.open() || known->observed_at < wall_time() - 1h;
  }

  JobLedger open() {
    if (!database_ || database_->displaced()) database_.emplace(path_, Database::Access::share);
    return JobLedger(*database_);
  }

  void if_store_works(const std::function<void(JobLedger)>& use) {
    try {
      if (!path_.empty() && (!broken_ || !job_.key.empty())) use(open());
    } catch (const StoreError& error) {
      print_notice(fmt::format("going on without the store: {}", error.what()));
      broken_ = true;
    }
  }

  const Job& job_;
  std::string path_;
  std::optional<Database> database_;
  bool broken_ = false;
};

// The ledger holds aliases of names and keys with a secret. An entry in plain text must still stop a second
// run.
Job as_stored(const Job& job, const std::string& path) {
  Job stored = job;
  stored.name = storable_name(job.name);
  stored.key = storable_name(job.key);
  if (job.key.empty() || (stored.name == job.name && stored.key == job.key)) return stored;
  Database database(path, Database::Access::share);
  return JobLedger(database).entry(job.name, job.key) ? job : stored;
}

}  // namespace

JobResult run_job(const Job& job, const std::string& database) {
  return JobRecorder(as_stored(job, database), database).run();
}

}  // namespace barkonce
