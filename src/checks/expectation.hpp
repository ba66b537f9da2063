#pragma once

#include "probe.hpp"

namespace barkonce {

// The `expect` table of an `http` check.
class Expectation {
 public:
  struct Evaluation {
    Level level = Level::ok;
    std::string text;
    std::optional<Cause> cause;
    bool blind = false;
  };

  explicit Expectation(const config::Section& expect);

  bool reads_body() const { return body_ || body_absent_ || pointer_; }
  bool accepts(int status) const;
  // The reply must have an accepted status. `whole` is false if its body was truncated.
  Evaluation evaluate(const Reply& reply, bool whole, ThresholdState& thresholds) const;

 private:
  std::optional<Evaluation> evaluate_text(const std::string& body) const;
  Evaluation evaluate_value(const std::string& body, ThresholdState& thresholds) const;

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
