#pragma once

#include "barkonce/delivery/outbox.hpp"
#include "barkonce/runtime/commands.hpp"
#include "barkonce/runtime/settings.hpp"

namespace barkonce {

struct CheckStatus {
  CheckSettings settings;
  std::int64_t runs = 0;
  std::int64_t skipped = 0;  // Because the previous run was still going.
  Duration took{};           // The latest run.
  bool blind = false;        // The latest run could not observe its subject.
  bool stuck = false;        // The present run has outlasted its timeout by far.
};

// All that `web` and `cli` see of a running barkonce: a read-only view, and typed commands. Use it only on
// the loop, and keep no reference into the view from one turn of the loop to the next.
class RuntimeApi {
 public:
  virtual ~RuntimeApi() = default;

  virtual Loop& loop() = 0;
  virtual Time now() = 0;

  virtual const Settings& settings() const = 0;
  virtual const Engine& engine() const = 0;
  virtual const Outbox& outbox() const = 0;
  virtual std::vector<const CheckStatus*> checks() const = 0;
  virtual Time started() const = 0;
  virtual bool store_failing() const = 0;
  virtual bool stopping() const = 0;  // It takes no more commands.
  virtual std::string trouble() = 0;  // Why barkonce cannot check, send or store; empty if it can.

  // `respond` is called once: when the command is refused, or when its change is stored or cannot be.
  virtual void execute(const control::Remote& command, control::Respond respond) = 0;
  virtual void execute(const control::Local& command, control::Respond respond) = 0;
};

}  // namespace barkonce
