#include "barkonce/store/ledger.hpp"

#include "barkonce/store/history.hpp"
#include "tables.hpp"

namespace barkonce {

Json dead_letter_json(const JobDeadLetter& letter) {
  return {{"id", letter.id},
          {"alert", letter.name},
          {"channel", nullptr},
          {"type", "job"},
          {"at", rfc3339(letter.at)},
          {"key", letter.key.empty() ? Json() : Json(letter.key)},
          {"reason", letter.reason_text()},
          {"attempts", attempts_json(letter.attempts)}};
}

std::optional<JobLedger::Entry> JobLedger::entry(const std::string& name, const std::string& key) {
  Query query(database_, "SELECT phase, status, at FROM jobs WHERE name = ? AND key = ?");
  if (!query.with(name, key).next()) return std::nullopt;
  Entry entry;
  query.read(entry.phase, entry.status, entry.at);
  return entry;
}

void JobLedger::record(const std::string& name, const std::string& key, const Entry& entry) {
  Query(database_, upsert_sql("jobs", {"name", "key", "phase", "status", "at"}))
      .run(name, key, entry.phase, entry.status, entry.at);
}

Breaker JobLedger::breaker(const std::string& name, const std::string& value) {
  Query query(database_, "SELECT failures, open_until FROM job_breakers WHERE name = ? AND value_hash = ?");
  Breaker found;
  if (query.with(name, value).next()) query.read(found.failures, found.open_until);
  return found;
}

void JobLedger::update_breaker(const std::string& name, const std::string& value,
                               const std::function<void(Breaker&)>& change) {
  // Most calls change nothing, and those need no write lock.
  const Breaker before = breaker(name, value);
  Breaker changed = before;
  change(changed);
  if (changed.failures == before.failures && changed.open_until == before.open_until) return;

  Transaction transaction(database_, Transaction::Kind::write);
  changed = breaker(name, value);
  change(changed);
  Query(database_, upsert_sql("job_breakers", {"name", "value_hash", "failures", "open_until"}))
      .run(name, value, changed.failures, changed.open_until);
  Query(database_, "DELETE FROM job_breakers WHERE name = ? AND failures = 0").run(name);
  transaction.commit();
}

void JobLedger::add_dead_letter(const JobDeadLetter& letter, const std::optional<Entry>& entry) {
  Transaction transaction(database_, Transaction::Kind::write);
  upsert(database_, letter);
  if (entry) record(letter.name, letter.key, *entry);
  // A job that fails every minute for a year must not fill the disk. Letters that hold a key stay.
  Query(database_, R"(
      DELETE FROM job_dead_letters WHERE id IN
        (SELECT id FROM job_dead_letters WHERE name = ? AND key = '' ORDER BY rowid DESC LIMIT -1 OFFSET 1000))")
      .run(letter.name);
  transaction.commit();
}

std::vector<JobDeadLetter> JobLedger::dead_letters() {
  return select<JobDeadLetter>(database_, "ORDER BY rowid");
}

void JobLedger::remove(const JobDeadLetter& letter, bool release_key) {
  Transaction transaction(database_, Transaction::Kind::write);
  Query(database_, "DELETE FROM job_dead_letters WHERE id = ?").run(letter.id);
  if (release_key) {
    Query(database_, "DELETE FROM jobs WHERE name = ? AND key = ? AND phase IN ('cut_off', 'failed')")
        .run(letter.name, letter.key);
    // A person has asked for another try, so no breaker may prevent it.
    Query(database_, "DELETE FROM job_breakers WHERE name = ?").run(letter.name);
  }
  transaction.commit();
}

}  // namespace barkonce
