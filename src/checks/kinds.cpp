#include "kinds.hpp"

#include "barkonce/config/kind.hpp"

namespace barkonce {
namespace {

struct Kind {
  const char* name;
  checks::CheckPtr (*make)(const config::Section&);
};

constexpr Kind kinds[] = {
    {"command", checks::command},
    {"crashloop", checks::crashloop},
    {"disk", checks::disk},
    {"file", checks::file},
    {"heartbeat", checks::heartbeat},
    {"http", checks::http},
    {"log", checks::log},
    {"memory", checks::memory},
    {"nagios", checks::nagios},
    {"process", checks::process},
    {"systemd", checks::systemd},
    {"tcp", checks::tcp},
    {"tls", checks::tls},
    // Only a policy: there is nothing to run.
    {"push", nullptr},
};

}  // namespace

std::shared_ptr<Check> make_check(const config::Section& section) {
  const Kind* kind = config::read_kind(section, kinds);
  return kind != nullptr && kind->make != nullptr ? kind->make(section) : nullptr;
}

}  // namespace barkonce
