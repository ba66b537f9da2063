#include "watcher.hpp"

#include <fnmatch.h>
#include <sys/inotify.h>

#include <algorithm>
#include <cstring>

#include "barkonce/model/text.hpp"
#include "listing.hpp"
#include "names.hpp"

namespace barkonce::logs {

Watcher::Watcher(std::vector<std::string> globs) : globs_(std::move(globs)) {
  for (const auto& glob : globs_) {
    // `fnmatch` knows no braces, and a path that exists is no pattern.
    const auto pattern = [](std::string_view name, std::string_view end) {
      const auto odd = name.find_first_of("{}[\\");
      if (odd == std::string_view::npos) return std::string(name).append(end);
      return name[odd] == '}' ? "*" : std::string(name.substr(0, odd)).append("*");
    };
    for (const auto name : split(glob, '/')) names_.insert(pattern(name, ""));
    names_.insert(pattern(name_of(glob), "*"));
  }
}

int Watcher::add(const std::string& path, std::uint32_t events) {
  const int watch = inotify_ ? inotify_add_watch(inotify_.get(), path.c_str(), events) : -1;
  if (watch < 0 && errno != ENOTDIR) complete_ = false;
  return watch;
}

void Watcher::watch_folders() {
  if (!inotify_) {
    permit_ = acquire_permit(DescriptorUse::inotify);
    if (permit_) inotify_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    if (!inotify_) permit_.reset();
  }
  complete_ = bool(inotify_);
  // A folder may appear in another before that one is watched.
  for (bool fresh = complete_; std::exchange(fresh, false);) {
    for (const auto& folder : folders_for(globs_)) {
      const int watch = add(folder, IN_CREATE | IN_MOVED_TO | IN_MOVED_FROM | IN_DELETE | IN_ONLYDIR);
      fresh |= watch >= 0 && folders_.insert(watch).second;
    }
  }
}

void Watcher::watch(FollowedFile& file) {
  // Close events keep inotify from merging one writer's change with the next writer's.
  file.watch = add(file.path, IN_MODIFY | IN_CLOSE_WRITE | IN_MOVE_SELF | IN_ATTRIB);
  // The path may lead to another file by now, which has its own watch.
  if (file.watch >= 0 && files_.emplace(file.watch, &file).first->second != &file) {
    file.watch = -1;
    complete_ = false;
  }
}

void Watcher::forget(FollowedFile& file) {
  if (file.watch < 0) return;
  inotify_rm_watch(inotify_.get(), file.watch);
  files_.erase(std::exchange(file.watch, -1));
}

bool Watcher::is_relevant(const char* name) const {
  return std::ranges::any_of(names_,
                             [&](const auto& pattern) { return fnmatch(pattern.c_str(), name, 0) == 0; });
}

Watcher::Changes Watcher::read_changes(const ReadBuffer& buffer) {
  Changes changes;
  const auto handle = [&](const inotify_event& event, const char* name) {
    if ((event.mask & IN_Q_OVERFLOW) != 0) {
      // The end of some watch may be among the lost events, so all are set again.
      for (const auto& [watch, file] : std::exchange(files_, {})) file->watch = -1;
      changes.needs_listing = true;
    }
    if ((event.mask & IN_IGNORED) != 0) changes.needs_listing |= folders_.erase(event.wd) > 0;
    if (event.len > 0 && !changes.needs_listing) changes.needs_listing = is_relevant(name);
    const auto found = files_.find(event.wd);
    if (found == files_.end() || event.mask == IN_CLOSE_WRITE) return;
    FollowedFile& file = *found->second;
    if ((event.mask & IN_MODIFY) == 0) {
      changes.needs_listing = true;
      if ((event.mask & IN_IGNORED) != 0) forget(file);
    } else {
      ++file.writes;
      changes.written.push_back(&file);
    }
  };
  // Events that arrive meanwhile wait for the next poll, so that a busy writer cannot prolong this one.
  for (ssize_t size = 0; inotify_ && (!changes.any || size > ssize_t(buffer.size() / 2));) {
    size = ::read(inotify_.get(), buffer.data(), buffer.size());
    if (size <= 0) break;
    changes.any = true;
    inotify_event event;
    for (const char* at = buffer.data(); at < buffer.data() + size; at += sizeof event + event.len) {
      std::memcpy(&event, at, sizeof event);
      handle(event, at + sizeof event);
    }
  }
  std::ranges::sort(changes.written);
  changes.written.erase(std::unique(changes.written.begin(), changes.written.end()), changes.written.end());
  return changes;
}

}  // namespace barkonce::logs
