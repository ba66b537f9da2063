#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <vector>

// A folder in which other users leave their reports while barkonce is not running. All may write to it, only
// barkonce may list it, and its files belong to barkonce's group.
namespace barkonce {

// A report replaces this user's earlier one with the same `subject`, so the folder stays small.
bool spool_report(const std::string& folder, const std::string& subject, const std::string& text);

struct SpooledReport {
  std::string path;  // Delete it once the report is stored.
  uid_t user = 0;
  std::string text;
};

// The oldest first. Each gets a name that no newer report will replace.
std::vector<SpooledReport> claim_spooled_reports(const std::string& folder,
                                                 const std::set<std::string>& except);

}  // namespace barkonce
