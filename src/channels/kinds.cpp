#include "kinds.hpp"

#include "barkonce/config/kind.hpp"

namespace barkonce {
namespace {

struct Kind {
  const char* name;
  channels::ChannelPtr (*make)(const config::Section&);
};

constexpr Kind kinds[] = {
    {"alertmanager", channels::alertmanager},
    {"command", channels::command},
    {"console", channels::console},
    {"dingtalk", channels::dingtalk},
    {"discord", channels::discord},
    {"email", channels::email},
    {"feishu", channels::feishu},
    {"ntfy", channels::ntfy},
    {"pagerduty", channels::pagerduty},
    {"slack", channels::slack},
    {"telegram", channels::telegram},
    {"webhook", channels::webhook},
};

}  // namespace

std::shared_ptr<const Channel> make_channel(const config::Section& section) {
  const Kind* kind = config::read_kind(section, kinds);
  return kind != nullptr ? kind->make(section) : nullptr;
}

}  // namespace barkonce
