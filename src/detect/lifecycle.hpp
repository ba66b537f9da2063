#pragma once

#include "inquest.hpp"

namespace barkonce::detect {

// Takes services through their starts, exits and restarts, and says when that makes a loop.
class Lifecycle {
 public:
  using Member = Roster::Member;

  Lifecycle(const LoopSettings& settings, Roster& roster, Evidence& evidence)
      : settings_(settings), roster_(roster), inquest_{settings, roster, evidence} {}

  void apply(Member& member, const Notice& notice);
  void apply_unnamed(const Notice& notice);  // The supervisor's own start, or a remark about no one.

  bool advance(Member& member, Time at);  // Ends a loop that is over by then; returns whether it did.
  void repeat(Member& member, Time at) { member.second.stretch.repeat(at, sayer(member)); }
  void shift(Duration step);
  std::vector<Observation> take() { return std::exchange(observations_, {}); }

 private:
  void remark(Service& service, const Notice& notice) const;
  void exit(Member& member, const Notice& notice);
  void start(Member& member, const Notice& notice);
  void restart(Member& member, const Notice& notice);
  void give_up(Member& member, const Notice& notice);
  void close_run(Service& service, const Notice& notice);
  void fail(Member& member, const Notice& notice, bool was_permanent);
  Stretch::Say sayer(const Member& member);

  const LoopSettings& settings_;
  Roster& roster_;
  Inquest inquest_;
  std::optional<Notice> unnamed_remark_;
  std::map<const Supervisor*, Time> booted_;
  std::vector<Observation> observations_;
};

}  // namespace barkonce::detect
