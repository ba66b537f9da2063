#include "kinds.hpp"

#include "barkonce/config/kind.hpp"

namespace barkonce {
namespace {

struct Kind {
  const char* name;
  checks::Made (*make)(const config::Section&);
};

constexpr Kind kinds[] = {
    {"command", checks::command},
    {"crashloop", checks::crashloop},
    {"log", checks::log},
    {"http", checks::http},
    {"push", nullptr},  // Only a policy: there is nothing to run.
};

}  // namespace

std::shared_ptr<Check> make_check(const config::Section& section) {
  const Kind* kind = config::read_kind(section, kinds);
  return kind != nullptr && kind->make != nullptr ? kind->make(section) : nullptr;
}

}  // namespace barkonce
