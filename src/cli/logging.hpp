#pragma once

#include <string>

namespace barkonce::cli {

// Sends spdlog's lines to standard error, with secrets masked. `level` is debug, info, warning or error.
void start_logging(bool json, const std::string& level);

}  // namespace barkonce::cli
