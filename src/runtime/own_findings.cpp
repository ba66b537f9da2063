#include "own_findings.hpp"

#include <fmt/format.h>

#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

std::string first_few(const std::vector<std::string>& all, std::size_t most, std::string_view separator) {
  const std::size_t shown = std::min(all.size(), most);
  return fmt::format("{}{}", fmt::join(all.begin(), all.begin() + shown, separator),
                     shown < all.size() ? fmt::format("{}and {} more", separator, all.size() - shown) : "");
}

}  // namespace

Finding failing_store(const Store::Condition& condition) {
  return {.summary = "the store is failing: " + condition.failure,
          .headline = "barkonce cannot write to its database",
          .detail = fmt::format(
              "It still sends alerts, and will catch up. A {} before then could repeat or lose one.",
              condition.in_memory ? "restart" : "reboot"),
          .cause = Cause{CauseClass::resource, condition.failure}};
}

Finding repaired_store(const std::string& repair) {
  return {.summary = repair,
          .headline = "barkonce had to write its database again",
          .detail = "It is watching as before. Find out what happened to the file.",
          .cause = Cause{CauseClass::resource, repair}};
}

Finding lack_of_resources(const std::string& shortage) {
  return {.summary = "barkonce is short of resources: " + shortage,
          .headline = "barkonce is short of processes or descriptors",
          .detail =
              "It runs fewer checks at a time, so some may be late. Raise its limits, such as TasksMax and "
              "LimitNOFILE.",
          .cause = Cause{CauseClass::resource, shortage}};
}

Finding faulty_configuration(const Settings& settings, bool in_use) {
  const std::string problems = first_few(settings.problems, 3, "; ");
  const std::string disabled = first_few(settings.disabled, 10, ", ");
  std::string effect;
  if (in_use) {
    effect =
        disabled.empty()
            ? "barkonce runs without the lines that are wrong, and without any section under a wrong heading."
            : fmt::format("Not working: {}. The rest works.", disabled);
  } else {
    effect = "barkonce still runs with the old one. " +
             (!settings.can_send() ? "Its next start would fail."
              : disabled.empty()   ? "Correct the file before its next start."
                                   : fmt::format("After its next start, this would not work: {}.", disabled));
  }
  // A change to a permanent cause notifies again, so a harmless error cannot hide one that stops a check.
  return {.summary = fmt::format("{}{} {}", problems, problems.ends_with('?') ? "" : ".", effect),
          .headline = "The configuration of barkonce has " + counted(std::ssize(settings.problems), "error"),
          .detail = effect,
          .command = "barkonce validate -c " + shell_word(std::filesystem::absolute(settings.file).string()),
          .cause = Cause{disabled.empty() ? CauseClass::unknown : CauseClass::permanent, problems}};
}

}  // namespace barkonce
