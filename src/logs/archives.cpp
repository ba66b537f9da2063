#include "archives.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "barkonce/logs/logrotate.hpp"
#include "names.hpp"

namespace barkonce::logs {
namespace {

constexpr std::size_t most_places = 200;
constexpr std::size_t most_entries = 200'000;

// Some packers keep only the whole seconds of a file's time.
bool no_older(std::int64_t time, std::int64_t than) {
  constexpr std::int64_t second = 1'000'000'000;
  return time >= than || time == than / second * second;
}

// An inode is soon used again. Where the disk records no birth, this says no.
bool born_after(const std::string& path, std::int64_t time) {
  struct statx status {};
  return statx(AT_FDCWD, path.c_str(), 0, STATX_BTIME, &status) == 0 &&
         (status.stx_mask & STATX_BTIME) != 0 &&
         status.stx_btime.tv_sec * 1'000'000'000 + status.stx_btime.tv_nsec > time;
}

// The end of a packed file takes too long to reach here. It is compared when the file is read.
bool holds_content(const Found& found, const Position& position) {
  try {
    const auto file = File::open(found.path);
    return file && position.begins(*file) &&
           (file->packed() || found.state.size < position.read || position.ends_in(*file));
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

const Archives::Folder& Archives::listed(const std::string& folder, bool own) {
  static const Folder unlisted;
  if (const auto known = folders_.find(folder); known != folders_.end()) return known->second;
  if (!own && entries_ >= most_entries) return unlisted;
  Folder& made = folders_[folder];
  each_entry(folder, [&](const dirent& entry) {
    const std::string name = entry.d_name;
    std::error_code ignored;
    if (entry.d_type == DT_DIR ||
        (entry.d_type != DT_REG && std::filesystem::is_directory(folder + name, ignored))) {
      made.folders.push_back(folder + name + '/');
    } else {
      made.by_inode[entry.d_ino] = name;
      made.by_original[name].push_back(name);
      for (const auto& original : possible_originals_of(name)) made.by_original[original].push_back(name);
    }
    return own || ++entries_ < most_entries;
  });
  std::ranges::sort(made.folders);
  return made;
}

// The likeliest come first.
const std::vector<std::string>& Archives::places_near(const std::string& folder) {
  const auto [known, fresh] = places_.try_emplace(folder);
  auto& places = known->second;
  if (!fresh) return places;
  const auto add = [&](const std::string& place) {
    if (place != folder && places.size() < most_places) places.push_back(place);
  };
  const auto add_inner = [&](const std::string& outer) {
    if (places.size() == most_places) return;
    const auto& inner = listed(outer, outer == folder).folders;
    std::for_each_n(inner.begin(), std::min(inner.size(), most_places / 2), add);
  };
  if (!olddirs_) olddirs_ = olddirs_in("/etc/logrotate.conf");
  for (const auto& olddir : *olddirs_) add((std::filesystem::path(folder) / olddir / "").lexically_normal());
  const auto configured = places.size();
  add_inner(folder);
  // The folders beside one at the top are /proc and the like.
  if (const auto outer = folder_of(folder.substr(0, folder.size() - 1)); outer.size() > 1) add_inner(outer);
  for (auto index = configured, near = places.size(); index < near; ++index)
    add_inner(std::string(places[index]));
  return places;
}

bool Archives::search_in(const std::string& folder, const std::string& log, const Departed& departed,
                         Result& result) {
  const auto name = name_of(log);
  const bool own = folder == folder_of(log);
  const Folder& entries = listed(folder, own);
  std::set<std::string> names;
  if (const auto found = entries.by_original.find(name); found != entries.by_original.end())
    names.insert(found->second.begin(), found->second.end());
  const auto moved = entries.by_inode.find(departed.id.inode);
  const std::string same_inode = moved == entries.by_inode.end() ? "" : moved->second;
  // Beside a log of the same name lie that log's archives.
  if (!own && names.contains(name) && same_inode != name) names.clear();
  // If nothing was read, no content can confirm the inode.
  if (!same_inode.empty() &&
      (departed.position.read > 0 || !born_after(folder + same_inode, departed.modified)))
    names.insert(same_inode);

  std::vector<Found> files;
  for (const auto& other : names) {
    const auto state = folder + other == log ? std::nullopt : state_of(folder + other);
    if (state && S_ISREG(state->mode) &&
        (other == same_inode || no_older(state->modified, departed.modified)) &&
        is_log(folder + other, *state)) {
      files.push_back({folder + other, *state, false, departed.home});
    }
  }
  std::ranges::sort(files, {}, [](const Found& file) { return file.state.modified; });
  const auto numbered = [&](const Found& file) {
    return std::ranges::count(originals_of(name_of(file.path)), name) > 0;
  };
  const auto copy = std::ranges::find_if(files, [&](const Found& file) {
    if (departed.position.read > 0) return holds_content(file, departed.position);
    return file.state.id == departed.id || (numbered(file) && file.state.changed >= since_);
  });
  if (copy == files.end()) return false;
  for (const Found& file : files) {
    const bool later =
        file.state.modified >= since_ && (numbered(file) || named_alike(file.path, copy->path));
    if (&file == &*copy || later) result.files.push_back(file);
  }
  return result.accounted_for = true;
}

Archives::Result Archives::search(const Departed& departed) {
  std::vector logs{departed.home};
  // A link stays as it is when the file behind it is rotated.
  std::error_code error;
  if (std::filesystem::is_symlink(departed.home, error)) {
    if (auto target = std::filesystem::canonical(departed.home, error); !error) logs.emplace_back(target);
  }
  Result result;
  if (departed.path != departed.home && search_in(folder_of(departed.path), departed.home, departed, result))
    return result;
  for (const auto& log : logs) {
    if (search_in(folder_of(log), log, departed, result)) return result;
  }
  // An archive that a glob matches is rotated further under its log's name.
  for (const auto& log : originals_of(departed.home)) {
    if (search_in(folder_of(log), log, departed, result)) return result;
  }
  for (const auto& log : logs) {
    for (const auto& place : places_near(folder_of(log))) {
      if (search_in(place, log, departed, result)) return result;
    }
  }
  return result;
}

}  // namespace barkonce::logs
