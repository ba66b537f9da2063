#include "barkonce/store/ledger.hpp"

#include "documents.hpp"

namespace barkonce {
namespace {

auto letter_columns(auto& letter) {
  return std::tie(letter.id, letter.name, letter.key, letter.at, letter.attempts, letter.remark);
}

std::string breaker_key(const std::string& name, const std::string& value) { return name + '\n' + value; }

}  // namespace

Json dead_letter_json(const JobDeadLetter& letter) {
  return {{"id", letter.id},          {"alert", letter.name},
          {"channel", nullptr},       {"type", "job"},
          {"at", rfc3339(letter.at)}, {"key", letter.key.empty() ? Json() : Json(letter.key)},
          {"reason", letter.remark},  {"attempts", attempts_json(letter.attempts)}};
}

std::optional<JobLedger::Entry> JobLedger::entry(const std::string& name, const std::string& key) {
  Query query(database_, "SELECT phase, status, at FROM jobs WHERE name = ? AND key = ?");
  if (!query.with(name, key).next()) return std::nullopt;
  Entry entry;
  query.read(entry.phase, entry.status, entry.at);
  return entry;
}

void JobLedger::record(const std::string& name, const std::string& key, const Entry& entry) {
  Query(database_, upsert("jobs", 5)).run(name, key, entry.phase, entry.status, entry.at);
}

Breaker JobLedger::breaker(const std::string& name, const std::string& value) {
  Query query(database_, "SELECT value FROM notes WHERE kind = 'job_breaker' AND key = ?");
  if (!query.with(breaker_key(name, value)).next()) return {};
  std::string text;
  query.read(text);
  return from_document<Breaker>(database_, text);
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
  write_note(database_, "job_breaker", breaker_key(name, value),
             changed.failures > 0 ? std::optional(dump(Json(changed))) : std::nullopt);
  transaction.commit();
}

void JobLedger::add_dead_letter(const JobDeadLetter& letter, const std::optional<Entry>& entry) {
  Transaction transaction(database_, Transaction::Kind::write);
  Query(database_, upsert("job_letters", 6)).run(letter_columns(letter));
  if (entry) record(letter.name, letter.key, *entry);
  // A job that fails every minute for a year must not fill the disk. Letters that hold a key stay.
  Query(database_, R"(
      DELETE FROM job_letters WHERE id IN
        (SELECT id FROM job_letters WHERE name = ? AND key = '' ORDER BY rowid DESC LIMIT -1 OFFSET 1000))")
      .run(letter.name);
  transaction.commit();
}

std::vector<JobDeadLetter> JobLedger::dead_letters() {
  std::vector<JobDeadLetter> all;
  for (Query query(database_, "SELECT * FROM job_letters ORDER BY rowid"); query.next();)
    query.read(letter_columns(all.emplace_back()));
  return all;
}

void JobLedger::remove(const JobDeadLetter& letter, bool release_key) {
  Transaction transaction(database_, Transaction::Kind::write);
  Query(database_, "DELETE FROM job_letters WHERE id = ?").run(letter.id);
  if (release_key) {
    Query(database_, "DELETE FROM jobs WHERE name = ? AND key = ? AND phase IN ('cut_off', 'failed')")
        .run(letter.name, letter.key);
    // Someone says that it is worth another try, so no breaker should stand in the way.
    Query(database_, "DELETE FROM notes WHERE kind = 'job_breaker' AND instr(key, ?) = 1")
        .run(breaker_key(letter.name, ""));
  }
  transaction.commit();
}

}  // namespace barkonce
