#pragma once

#include "barkonce/runtime/settings.hpp"
#include "barkonce/store/database.hpp"

namespace barkonce::cli {

struct Remark {
  enum Kind { ok, note, problem };  // Only a problem leaves barkonce blind or mute.
  Kind kind = ok;
  std::string text;
  std::string fix;
};
using Remarks = std::vector<Remark>;

// A look at one thing, which sends no message and changes nothing.
struct Examination {
  using Done = std::function<void(Remarks)>;

  std::string subject;  // "check loops"
  Duration timeout;
  std::function<void(IoServices&, Done)> run;
};

void run_trial(IoServices& io, DryRun dry_run, const std::function<void(const Outcome&)>& done);

Examination examine_check(const CheckSettings& check, const Settings& settings);
Examination examine_channel(const Destination& destination, const ChannelHealth& health);
Examination examine_deadman(const Deadman& deadman);

}  // namespace barkonce::cli
