#pragma once

#include "pattern.hpp"
#include "threshold.hpp"

namespace barkonce {

// The `expect` table of an `http` check.
class Expectation {
 public:
  struct Judgement {
    Level level = Level::ok;
    std::string words;
    std::optional<Cause> cause;
    bool blind = false;
  };

  explicit Expectation(const config::Section& expect);

  bool reads_body() const { return body_ || body_absent_ || pointer_; }
  bool accepts(int status) const;
  Judgement judge(const Reply& reply, bool whole, Levels& levels) const;  // Of a reply that it `accepts`.

 private:
  std::optional<Judgement> judge_text(const std::string& body) const;
  Judgement judge_value(const std::string& body, Levels& levels) const;

  std::vector<std::int64_t> statuses_;
  std::unique_ptr<const RE2> body_;
  std::unique_ptr<const RE2> body_absent_;
  std::optional<std::string> pointer_;
  std::optional<std::string> equals_;  // As JSON.
  Threshold least_;
  Threshold most_;
  Threshold time_;
};

}  // namespace barkonce
