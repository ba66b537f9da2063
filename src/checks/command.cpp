#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "kinds.hpp"

namespace barkonce {
namespace {

Report judge(const Exit& exit) {
  if (!exit.launch_error.empty()) return {.blind = quotable(exit.launch_error)};
  if (exit.succeeded()) return {.observations = {{.finding = {.summary = describe(exit)}}}};
  const auto text = trim(trim(exit.errors).empty() ? exit.output : exit.errors);
  const auto line = quotable(text.substr(text.rfind('\n') + 1));
  Finding finding{.summary = describe(exit)};
  if (!line.empty()) {
    finding.summary += ": " + line;
    finding.cause = Cause{.line = line};
  }
  return {.observations = {{.verdict = Verdict::failing, .finding = finding}}};
}

class CommandCheck final : public Check {
 public:
  explicit CommandCheck(const config::Section& section)
      : command_(section.command("command").value_or(Command{})) {
    section.require("command");
  }

  void run(World& world, const Run& run, Done done) override {
    command_.timeout = run.timeout;
    world.execute(command_, [done = std::move(done)](const Exit& exit) { done(judge(exit)); });
  }

 private:
  Command command_;
};

}  // namespace

checks::Made checks::command(const config::Section& section) {
  return std::make_shared<CommandCheck>(section);
}

}  // namespace barkonce
