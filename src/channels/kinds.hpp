#pragma once

#include "barkonce/channels/channel.hpp"

// Each factory is defined in the file of its name, except `dingtalk` and `feishu` in group_bots.cpp.
namespace barkonce::channels {

using ChannelPtr = std::shared_ptr<const Channel>;

ChannelPtr alertmanager(const config::Section& section);
ChannelPtr command(const config::Section& section);
ChannelPtr console(const config::Section& section);
ChannelPtr dingtalk(const config::Section& section);
ChannelPtr discord(const config::Section& section);
ChannelPtr email(const config::Section& section);
ChannelPtr feishu(const config::Section& section);
ChannelPtr ntfy(const config::Section& section);
ChannelPtr pagerduty(const config::Section& section);
ChannelPtr slack(const config::Section& section);
ChannelPtr telegram(const config::Section& section);
ChannelPtr webhook(const config::Section& section);

}  // namespace barkonce::channels
