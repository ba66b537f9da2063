#include "listing.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>

#include "barkonce/logs/source.hpp"

namespace barkonce::logs {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_files = 10'000;

bool has_wildcard(std::string_view glob) { return glob.find_first_of("*?[{") != std::string_view::npos; }

bool is_log(const std::string& path, const FileState& state) {
  for (const auto* packed : {".xz", ".bz2", ".zst", ".lz4", ".zip"}) {
    if (path.ends_with(packed)) return false;
  }
  // While gzip works, both files exist.
  if (path.ends_with(".gz") && state_of(path.substr(0, path.size() - 3))) return false;
  return S_ISREG(state.mode) || S_ISFIFO(state.mode);
}

template <class Visit>
void each_name(const fs::path& folder, Visit visit) {
  std::error_code error;
  for (fs::directory_iterator next(folder.empty() ? "." : folder, error);
       !error && next != fs::directory_iterator(); next.increment(error)) {
    visit(next->path().filename().string());
  }
}

// What `app.log.1`, `app.log.2.gz` or `app.log-20270102` is an archive of; empty if it is none.
std::string_view original_of(std::string_view name) {
  if (name.ends_with(".gz")) name.remove_suffix(3);
  const auto suffix = name.find_first_of(".-_", name.find_last_not_of("0123456789.-_") + 1);
  return suffix == std::string_view::npos ? "" : name.substr(0, suffix);
}

void add_archives(Listing& listing, std::int64_t since) {
  std::map<fs::path, std::map<std::string, bool, std::less<>>> folders;
  for (const auto& file : listing.files) {
    const fs::path path = file.path;
    folders[path.parent_path()][path.filename()] = file.first_sight;
  }
  for (const auto& [folder, names] : folders) {
    each_name(folder, [&, &folder = folder, &names = names](const std::string& name) {
      const auto original = names.find(original_of(name));
      if (original == names.end() || names.contains(name)) return;
      const std::string path = folder / name;
      const auto state = state_of(path);
      if (!state || !is_log(path, *state) || state->modified < (original->second ? listing.newest : since))
        return;
      listing.files.push_back({path, *state, original->second, true});
    });
  }
}

void add_folders(Listing& listing, const std::string& glob) {
  for (auto folder = fs::path(glob).parent_path(); !folder.empty(); folder = folder.parent_path()) {
    const auto found = expand(folder);
    listing.folders.insert(found.begin(), found.end());
    if ((!found.empty() && !has_wildcard(folder.native())) || folder == folder.root_path()) return;
  }
}

}  // namespace

std::vector<std::string> expand(const std::string& glob) {
  if (state_of(glob)) return {glob};
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owned(&found, globfree);
  if (!has_wildcard(glob) || ::glob(glob.c_str(), GLOB_BRACE, nullptr, &found) != 0) return {};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

Listing list(const std::vector<std::string>& globs, const std::set<std::string>& seen_globs,
             std::int64_t since) {
  Listing listing;
  for (const auto& glob : globs) {
    add_folders(listing, glob);
    const bool literal = !has_wildcard(glob);
    for (const auto& path : literal ? std::vector{glob} : expand(glob)) {
      const auto state = state_of(path);
      if (state && is_log(path, *state)) {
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
    std::ranges::sort(listing.files, std::greater{}, [](const Found& file) { return file.state.modified; });
    listing.files.resize(most_files);
    listing.problem = fmt::format("more than {} files match, and only the newest are read", most_files);
  }
  for (const auto& file : listing.files) listing.newest = std::max(listing.newest, file.state.modified);
  add_archives(listing, since);
  for (const auto& file : listing.files) listing.newest = std::max(listing.newest, file.state.modified);
  return listing;
}

bool named_after(const std::string& copy, const std::string& original) {
  const std::string name = fs::path(original).filename();
  const std::string other = fs::path(copy).filename();
  return other.size() > name.size() && other.starts_with(name.substr(0, name.find('.', 1)));
}

std::vector<Found> beside(const std::string& path, bool related) {
  std::vector<Found> files;
  const auto folder = fs::path(path).parent_path();
  each_name(folder, [&](const std::string& name) {
    if (related && !named_after(name, path)) return;
    const std::string other = folder / name;
    if (const auto state = state_of(other); state && S_ISREG(state->mode) && is_log(other, *state))
      files.push_back({other, *state, false, true});
  });
  return files;
}

}  // namespace barkonce::logs
