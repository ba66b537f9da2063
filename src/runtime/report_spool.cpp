#include "report_spool.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <map>

#include "barkonce/model/crypto.hpp"
#include "barkonce/system/message_socket.hpp"
#include "barkonce/system/streams.hpp"

namespace barkonce {
namespace {

constexpr std::size_t claimed_at_once = 2000;
constexpr std::string_view draft_prefix = "draft-";

}  // namespace

bool spool_report(const std::string& folder, const std::string& subject, const std::string& text) {
  const std::string draft = fmt::format("{}/{}{}", folder, draft_prefix, random_hex(16));
  const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  const auto rename_to = [&](const std::string& name) {
    return ::rename(draft.c_str(), fmt::format("{}/{}-{}", folder, geteuid(), name).c_str()) == 0;
  };
  // Another user could have taken the usual name.
  if (file && fchmod(file.get(), S_IRUSR | S_IWUSR | S_IRGRP) == 0 && write_all(file.get(), text) &&
      fsync(file.get()) == 0 && (rename_to(hex(sha256(subject))) || rename_to(random_hex(16)))) {
    return true;
  }
  ::unlink(draft.c_str());
  return false;
}

std::vector<SpooledReport> claim_spooled_reports(const std::string& folder,
                                                 const std::set<std::string>& except) {
  namespace fs = std::filesystem;
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator next(folder, error), end; next != end && found.size() < claimed_at_once;
       next.increment(error)) {
    const bool being_written = next->path().filename().string().starts_with(draft_prefix) &&
                               next->last_write_time(error) > fs::file_time_type::clock::now() - 1min;
    if (!being_written && !next->is_directory(error) && !except.contains(next->path()))
      found.push_back(next->path());
  }

  std::multimap<std::pair<time_t, long>, SpooledReport> by_time;
  for (const fs::path& path : found) {
    const std::string claimed = fmt::format("{}/claimed-{}", folder, random_hex(16));
    if (::rename(path.c_str(), claimed.c_str()) != 0) continue;
    // A link or a pipe could pass another user's file off as a report, or make us wait.
    const Descriptor file(::open(claimed.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    struct stat status {};
    const bool plain = fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1;
    std::string text(plain ? std::min<std::size_t>(status.st_size, MessageClient::largest_message) : 0, '\0');
    text.resize(std::max<ssize_t>(::read(file.get(), text.data(), text.size()), 0));
    by_time.emplace(std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
                    SpooledReport{claimed, status.st_uid, std::move(text)});
  }
  std::vector<SpooledReport> reports;
  reports.reserve(by_time.size());
  for (auto& [time, report] : by_time) reports.push_back(std::move(report));
  return reports;
}

}  // namespace barkonce
