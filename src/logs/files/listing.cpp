#include "listing.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <unordered_map>

#include "barkonce/detect/packing.hpp"
#include "barkonce/logs/source.hpp"
#include "names.hpp"

namespace barkonce::logs {
namespace {

constexpr std::size_t most_files = 10'000;

bool has_wildcard(std::string_view glob) { return glob.find_first_of("*?[{") != std::string_view::npos; }

void add_archives(Listing& listing, const std::set<std::string>& vacated, std::int64_t since) {
  std::set<std::string> folders;
  std::unordered_map<std::string, bool> initial;
  for (const auto& file : listing.files) {
    folders.insert(folder_of(file.path));
    initial[file.path] = file.initial;
  }
  // A missing log may have been created and rotated again since the last listing.
  const auto known = [&](const std::string& path) {
    return initial.contains(path) || vacated.contains(path);
  };
  for (const auto& path : vacated) {
    if (std::ranges::any_of(originals_of(path), known)) continue;
    folders.insert(folder_of(path));
    initial.emplace(path, false);
  }
  for (const auto& folder : folders) {
    each_entry(folder, [&](const dirent& entry) {
      const std::string path = folder + entry.d_name;
      if (initial.contains(path)) return true;
      const auto originals = originals_of(path);
      const auto original = std::ranges::find_if(originals, [&](auto& one) { return initial.contains(one); });
      if (original == originals.end()) return true;
      const bool first = initial[*original];
      const auto state = state_of(path);
      if (!state) return true;
      const bool counts = state->modified >= (first ? listing.newest : since) && is_log(path, *state);
      (counts ? listing.files : listing.older).push_back({path, *state, first, *original});
      return true;
    });
  }
}

}  // namespace

bool is_log(const std::string& path, const FileState& state) {
  // While a file is being compressed, both versions exist, and only the plain one is read.
  if (has_compressed_suffix(path)) {
    const auto plain = state_of(std::string(without_compressed_suffix(path)));
    if (plain && plain->modified <= std::max(state.modified, state.changed)) return false;
  }
  return S_ISREG(state.mode) || S_ISFIFO(state.mode);
}

void each_entry(const std::string& folder, const std::function<bool(const dirent&)>& visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> opened(opendir(folder.empty() ? "." : folder.c_str()), closedir);
  while (const dirent* const entry = opened ? readdir(opened.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != ".." && !visit(*entry)) return;
  }
}

std::vector<std::string> expand_glob(const std::string& glob) {
  if (state_of(glob)) return {glob};
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owned(&found, globfree);
  if (!has_wildcard(glob) || ::glob(glob.c_str(), GLOB_BRACE, nullptr, &found) != 0) return {};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

std::set<std::string> folders_for(const std::vector<std::string>& globs) {
  std::set<std::string> folders;
  for (const std::filesystem::path glob : globs) {
    for (auto folder = glob.parent_path(); !folder.empty(); folder = folder.parent_path()) {
      const auto found = expand_glob(folder);
      folders.insert(found.begin(), found.end());
      if ((!found.empty() && !has_wildcard(folder.native())) || folder == folder.root_path()) break;
    }
  }
  return folders;
}

Listing list_files(const std::vector<std::string>& globs, const std::set<std::string>& seen_globs,
                   const std::set<std::string>& vacated, std::int64_t since) {
  Listing listing;
  std::set<FileId> taken;
  for (const auto& glob : globs) {
    const bool literal = !has_wildcard(glob);
    for (const auto& path : literal ? std::vector{glob} : expand_glob(glob)) {
      const auto state = state_of(path);
      if (state && is_log(path, *state)) {
        if (taken.insert(state->id).second)
          listing.files.push_back({path, *state, !seen_globs.contains(glob)});
      } else if (literal) {
        listing.problem =
            fmt::format("cannot read {}: {}", path, state ? "it is not a log file" : std::strerror(errno));
      }
    }
  }
  if (listing.files.empty() && !listing.problem)
    listing.problem = fmt::format("no file matches {}", fmt::join(globs, " or "));
  if (listing.files.size() > most_files) {
    std::ranges::stable_sort(listing.files, std::greater{},
                             [](const ListedFile& file) { return file.state.modified; });
    listing.files.resize(most_files);
    listing.overflow = fmt::format("more than {} files match, and only the newest are read", most_files);
  }
  for (const auto& file : listing.files) listing.newest = std::max(listing.newest, file.state.modified);
  add_archives(listing, vacated, since);
  for (const auto& file : listing.files) listing.newest = std::max(listing.newest, file.state.modified);
  return listing;
}

}  // namespace barkonce::logs
