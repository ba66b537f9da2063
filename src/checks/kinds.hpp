#pragma once

#include "barkonce/checks/check.hpp"

// Each is defined in the file of its name; `nagios` is in command.cpp, `tcp` and `tls` in port.cpp.
namespace barkonce::checks {

using Made = std::shared_ptr<Check>;

Made command(const config::Section& section);
Made crashloop(const config::Section& section);
Made disk(const config::Section& section);
Made file(const config::Section& section);
Made heartbeat(const config::Section& section);
Made http(const config::Section& section);
Made log(const config::Section& section);
Made memory(const config::Section& section);
Made nagios(const config::Section& section);
Made process(const config::Section& section);
Made systemd(const config::Section& section);
Made tcp(const config::Section& section);
Made tls(const config::Section& section);

}  // namespace barkonce::checks
