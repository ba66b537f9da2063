#pragma once

#include "barkonce/detect/causes.hpp"

namespace barkonce::detect {

// When two lines of one failure disagree, the firmer one explains the other.
enum class Firmness : std::uint8_t {
  vague,     // "Invalid configuration": a neighbouring line may say what is invalid.
  plain,     // "Connection refused".
  status,    // An HTTP status.
  decisive,  // "insufficient_quota", whichever status it came with.
};

struct Meaning {
  CauseClass kind = CauseClass::unknown;
  Retry retry = Retry::none;
  Firmness firmness = Firmness::plain;
  std::string_view advice;
};

// What one line of a program's output is.
struct Reading {
  std::optional<Meaning> meaning;
  bool users_own = false;  // A rule of the configuration gave that meaning.
  bool failure = false;    // It speaks of an error.
  bool fatal = false;      // It is at a fatal level, or heads a trace.
  bool mild = false;       // It is at a level below error, or records a request that was served.
  bool served = false;     // It records such a request.
  bool harmless = false;   // It says that the program goes on regardless.
  bool bug = false;        // A fault in the program itself, which earlier errors do not explain.
  bool chained = false;    // It ties a trace to the one before.
  bool progress = false;   // The program was working.
  bool farewell = false;   // What a program says on its way out, whatever the reason.
  bool hint = false;       // "Is the server running on that host?" is no sign of progress.
  bool frame = false;      // Part of a stack trace, or of a list of options.
  bool detail = false;     // A member of an object that is printed over several lines.
};

Reading read_output(std::string_view line);
std::optional<Meaning> meaning_of_exit(int status);

}  // namespace barkonce::detect
