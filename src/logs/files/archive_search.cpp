#include "archive_search.hpp"

#include <fcntl.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>

#include "barkonce/model/text.hpp"
#include "barkonce/system/read_file.hpp"
#include "names.hpp"

namespace barkonce::logs {
namespace {

constexpr std::size_t most_candidates = 200;
constexpr std::size_t most_entries = 200'000;

// Some compressors round a file's mtime down to whole seconds.
bool no_older(std::int64_t time, std::int64_t than) {
  constexpr std::int64_t second = 1'000'000'000;
  return time >= than || time == than / second * second;
}

// Inode numbers are soon reused, and the birth time shows that. Returns false if the file system has none.
bool born_after(const std::string& path, std::int64_t time) {
  struct statx status {};
  return statx(AT_FDCWD, path.c_str(), 0, STATX_BTIME, &status) == 0 &&
         (status.stx_mask & STATX_BTIME) != 0 &&
         status.stx_btime.tv_sec * 1'000'000'000 + status.stx_btime.tv_nsec > time;
}

// Reaching the end of a compressed file takes too long here. It is compared when the file is read.
bool holds_content(const ListedFile& found, const Position& position) try {
  const auto file = File::open(found.path);
  return file && position.head_matches(*file) &&
         (file->compressed() || found.state.size < position.read || position.tail_matches(*file));
} catch (const std::system_error&) {
  return false;
}

}  // namespace

std::set<std::string> olddirs_in(const std::string& path, int depth) {
  static const RE2 directive(R"(\s*(olddir|include)[\s=]+["']?(.*?)["']?\s*)", RE2::Latin1);
  const auto state = state_of(path);
  if (!state || depth > 4) return {};
  std::set<std::string> olddirs;
  if (S_ISDIR(state->mode)) {
    for (const auto& inner : expand_glob(path + "/*")) olddirs.merge(olddirs_in(inner, depth + 1));
  }
  const std::string text = S_ISREG(state->mode) ? read_file(path).value_or("") : "";
  for (const auto line : split(text, '\n')) {
    std::string word;
    std::string value;
    if (!RE2::FullMatch(line, directive, &word, &value)) continue;
    olddirs.merge(word == "olddir" ? std::set{value} : olddirs_in(value, depth + 1));
  }
  return olddirs;
}

const ArchiveSearch::Folder& ArchiveSearch::listed(const std::string& folder, bool own) {
  static const Folder unlisted;
  if (const auto known = folders_.find(folder); known != folders_.end()) return known->second;
  if (!own && entries_ >= most_entries) return unlisted;
  Folder& listing = folders_[folder];
  each_entry(folder, [&](const dirent& entry) {
    const std::string name = entry.d_name;
    std::error_code ignored;
    if (entry.d_type == DT_DIR ||
        (entry.d_type != DT_REG && std::filesystem::is_directory(folder + name, ignored))) {
      listing.folders.push_back(folder + name + '/');
    } else {
      listing.by_inode[entry.d_ino] = name;
      listing.by_original[name].push_back(name);
      for (const auto& original : possible_originals_of(name)) listing.by_original[original].push_back(name);
    }
    return own || ++entries_ < most_entries;
  });
  std::ranges::sort(listing.folders);
  return listing;
}

// Returns the folders that may hold archives, the most likely first.
const std::vector<std::string>& ArchiveSearch::candidate_folders(const std::string& folder) {
  const auto [known, fresh] = candidates_.try_emplace(folder);
  auto& candidates = known->second;
  if (!fresh) return candidates;
  const auto add = [&](const std::string& candidate) {
    if (candidate != folder && candidates.size() < most_candidates) candidates.push_back(candidate);
  };
  const auto add_inner = [&](const std::string& outer) {
    if (candidates.size() == most_candidates) return;
    const auto& inner = listed(outer, outer == folder).folders;
    std::for_each_n(inner.begin(), std::min(inner.size(), most_candidates / 2), add);
  };
  if (!olddirs_) olddirs_ = olddirs_in("/etc/logrotate.conf");
  for (const auto& olddir : *olddirs_) add((std::filesystem::path(folder) / olddir / "").lexically_normal());
  const auto configured = candidates.size();
  add_inner(folder);
  // The siblings of a top-level folder are /proc and the like, so they are left out.
  if (const auto outer = folder_of(folder.substr(0, folder.size() - 1)); outer.size() > 1) add_inner(outer);
  for (auto index = configured, near = candidates.size(); index < near; ++index)
    add_inner(std::string(candidates[index]));
  return candidates;
}

bool ArchiveSearch::search_in(const std::string& folder, const std::string& log, const MissingFile& missing,
                              Result& result) {
  const auto name = name_of(log);
  const bool own = folder == folder_of(log);
  const Folder& entries = listed(folder, own);
  std::set<std::string> names;
  if (const auto found = entries.by_original.find(name); found != entries.by_original.end())
    names.insert(found->second.begin(), found->second.end());
  const auto moved = entries.by_inode.find(missing.id.inode);
  const std::string same_inode = moved == entries.by_inode.end() ? "" : moved->second;
  // If another folder has a log of the same name, the archives there belong to that log.
  if (!own && names.contains(name) && same_inode != name) names.clear();
  // If nothing was read, no content can confirm the inode.
  if (!same_inode.empty() &&
      (missing.position.read > 0 || !born_after(folder + same_inode, missing.modified)))
    names.insert(same_inode);

  std::vector<ListedFile> files;
  for (const auto& other : names) {
    const auto state = folder + other == log ? std::nullopt : state_of(folder + other);
    if (state && S_ISREG(state->mode) &&
        (other == same_inode || no_older(state->modified, missing.modified)) &&
        is_log(folder + other, *state)) {
      files.push_back({folder + other, *state, false, missing.home});
    }
  }
  std::ranges::sort(files, {}, [](const ListedFile& file) { return file.state.modified; });
  const auto numbered = [&](const ListedFile& file) {
    return std::ranges::count(originals_of(name_of(file.path)), name) > 0;
  };
  const auto copy = std::ranges::find_if(files, [&](const ListedFile& file) {
    if (missing.position.read > 0) return holds_content(file, missing.position);
    return file.state.id == missing.id || (numbered(file) && file.state.changed >= since_);
  });
  if (copy == files.end()) return false;
  for (const ListedFile& file : files) {
    const bool later =
        file.state.modified >= since_ && (numbered(file) || named_alike(file.path, copy->path));
    if (&file == &*copy || later) result.files.push_back(file);
  }
  return result.located = true;
}

ArchiveSearch::Result ArchiveSearch::search(const MissingFile& missing) {
  std::vector logs{missing.home};
  // A link stays as it is when the file behind it is rotated.
  std::error_code error;
  if (std::filesystem::is_symlink(missing.home, error)) {
    if (auto target = std::filesystem::canonical(missing.home, error); !error) logs.emplace_back(target);
  }
  Result result;
  if (missing.path != missing.home && search_in(folder_of(missing.path), missing.home, missing, result))
    return result;
  for (const auto& log : logs) {
    if (search_in(folder_of(log), log, missing, result)) return result;
  }
  // An archive that a glob matches is rotated further under its log's name.
  for (const auto& log : originals_of(missing.home)) {
    if (search_in(folder_of(log), log, missing, result)) return result;
  }
  for (const auto& log : logs) {
    for (const auto& candidate : candidate_folders(folder_of(log))) {
      if (search_in(candidate, log, missing, result)) return result;
    }
  }
  return result;
}

}  // namespace barkonce::logs
