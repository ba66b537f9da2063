#pragma once

#include "barkonce/detect/causes.hpp"

namespace barkonce::detect {

// When two lines of one failure disagree, the more specific one gives the cause.
enum class Specificity : std::uint8_t {
  vague,     // "Invalid configuration": a neighbouring line may say what is invalid.
  specific,  // "Connection refused".
  status,    // An HTTP status.
  decisive,  // "insufficient_quota", whichever status it came with.
};

struct Classification {
  CauseClass kind = CauseClass::unknown;
  Retry retry = Retry::none;
  Specificity specificity = Specificity::specific;
  std::string_view advice;
};

// What the built-in rules recognise in one line of a program's output.
struct LineTraits {
  std::optional<Classification> classification;
  bool by_user_rule = false;  // A rule of the configuration gave the classification.
  bool failure = false;       // It reports an error.
  bool fatal = false;         // It is at a fatal level, or heads a trace.
  bool low_level = false;     // It is at a level below error, or records a request that was served.
  bool access_log = false;    // It records a request that was served.
  bool harmless = false;      // It says that the program goes on regardless.
  bool bug = false;           // A fault in the program itself, which earlier errors do not explain.
  bool chained = false;       // It ties a trace to the one before.
  bool progress = false;      // The program was working.
  bool shutdown = false;      // A program prints this whenever it shuts down, whatever the reason.
  bool hint = false;          // "Is the server running on that host?" is no sign of progress.
  bool frame = false;         // Part of a stack trace, or of a list of options.
  bool detail = false;        // A member of an object that is printed over several lines.
};

LineTraits classify_line(std::string_view line);
std::optional<Classification> classify_exit(int status);  // Most statuses have none.

}  // namespace barkonce::detect
