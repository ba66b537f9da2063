#pragma once

#include <functional>

#include "barkonce/delivery/delivery.hpp"
#include "barkonce/retry/breaker.hpp"
#include "barkonce/store/database.hpp"

namespace barkonce {

// A run of `wrap` that finally failed, or was cut off.
struct JobDeadLetter {
  std::string id;
  std::string name;
  std::string key;
  Time at;
  std::vector<Attempt> attempts;  // The channel of an attempt is its --try value.
  bool cut_off = false;

  const char* reason_text() const { return cut_off ? "it was cut off" : "it failed"; }
};

nlohmann::ordered_json dead_letter_json(const JobDeadLetter& letter);

// What `wrap` shares between processes. Each call is a transaction of its own.
class JobLedger {
 public:
  enum class Phase : std::uint8_t { running, succeeded, failed, cut_off };
  struct Entry {
    Phase phase = Phase::running;
    int status = 0;
    Time at;
  };

  explicit JobLedger(Database& database) : database_(database) {}

  std::optional<Entry> entry(const std::string& name, const std::string& key);
  void record(const std::string& name, const std::string& key, const Entry& entry);

  // `change` may be called twice; the last call counts.
  void update_breaker(const std::string& name, const std::string& value,
                      const std::function<void(Breaker&)>& change);

  void add_dead_letter(const JobDeadLetter& letter, const std::optional<Entry>& entry);
  std::vector<JobDeadLetter> dead_letters();
  void remove(const JobDeadLetter& letter, bool release_key);

 private:
  Breaker breaker(const std::string& name, const std::string& value);

  Database& database_;
};
constexpr auto spellings(JobLedger::Phase) { return std::array{"running", "succeeded", "failed", "cut_off"}; }

}  // namespace barkonce
