#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace barkonce::logs {

std::string folder_of(const std::string& path);  // It includes the final slash.
std::string name_of(const std::string& path);

// Returns the logs of which this path is certainly an archive, if they exist: `app.log` for `app.log.1`,
// `app.log.2.xz`, `app.log-20270102`, `app.1.log` and `app-20270102.log`.
std::vector<std::string> originals_of(const std::string& path);

// Also returns logs that only the content can confirm: `app.log` for `app.log.old` and `app-1.log`.
std::vector<std::string> possible_originals_of(const std::string& path);

// Whether two names differ only in their digits and their compression suffix.
bool named_alike(std::string_view one, std::string_view other);

}  // namespace barkonce::logs
