#pragma once

#include "barkonce/runtime/settings.hpp"
#include "barkonce/store/database.hpp"

namespace barkonce::cli {

struct Diagnostic {
  enum Kind { ok, note, problem };  // Only a problem keeps barkonce from checking or notifying.
  Kind kind = ok;
  std::string text;
  std::string fix;
};
using Diagnostics = std::vector<Diagnostic>;

// Tests one check, channel or deadman. It sends no message and changes nothing.
struct Probe {
  using Done = std::function<void(Diagnostics)>;

  std::string subject;  // "check loops"
  Duration timeout;
  std::function<void(IoServices&, Done)> run;
};

// Sends the requests of a dry run one after another, and calls `done` with the final outcome.
void perform_dry_run(IoServices& io, DryRun dry_run, const std::function<void(const Outcome&)>& done);

Probe check_probe(const CheckSettings& check, const Settings& settings);
Probe channel_probe(const Destination& destination, const ChannelHealth& health);
Probe deadman_probe(const Deadman& deadman);

}  // namespace barkonce::cli
