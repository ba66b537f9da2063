#include <fmt/format.h>
#include <sys/inotify.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <map>

#include "followed.hpp"
#include "listing.hpp"

namespace barkonce::logs {
namespace {

constexpr std::size_t bytes_per_slice = 32 << 20;
constexpr std::size_t most_open = 128;
constexpr std::size_t most_departed = 256;
constexpr Duration remembered_for = 10min;  // A file that no glob matches any more, from its last growth.
constexpr Duration held_open_for = 90s;  // The same for a deleted file, whose space is not free until then.
constexpr Duration fragment_wait = 1s;

// Content whose file is gone or was truncated. It may turn up again as a copy or compressed.
struct Departed {
  std::string path;
  Position position;
  Time at;
  bool found = false;
};
BARKONCE_STORED(Departed, path, position, at, found)

struct TailerMemory {
  std::set<std::string> globs;
  std::int64_t newest = 0;  // When the files had last changed, the last time that all were read.
  std::list<Followed> files;
  std::list<Departed> departed;
  std::set<std::string> vacated;  // Paths whose file has gone, until another takes its place.
};
BARKONCE_STORED(TailerMemory, globs, newest, files, departed, vacated)

// Each poll finds out what became of the known files, takes in new ones, and reads, oldest first.
class Tailer : public Source {
 public:
  Tailer(std::vector<std::string> globs, const Following& following)
      : globs_(std::move(globs)), daemon_(following.daemon), horizon_(following.horizon) {
    if (!following.saved.empty()) Json::parse(following.saved).get_to(memory_);
    if (daemon_) inotify_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  }

  int descriptor() const override { return inotify_.get(); }
  std::string save() const override { return dump(memory_); }

  Polled poll(Time now, const Sink& sink) override {
    now_ = now;
    polled_ = {};
    opened_ = 0;
    const Buffer buffer;
    for (bool news = bool(inotify_); news;) news = ::read(inotify_.get(), buffer.data(), buffer.size()) > 0;
    const Listing listing = watch_and_list();
    polled_.blind = listing.problem;

    std::list<Followed> lost = track(listing);
    take_in(listing, lost);
    for (auto& file : memory_.files) guarded(file, [&] { decide(file); });
    for (auto& file : lost) {
      const auto departed = std::ranges::find_if(memory_.departed, [&](const Departed& one) {
        return one.path == file.path && one.at == now_ && !one.found;
      });
      if (departed == memory_.departed.end()) continue;
      file.flush(buffer, now_, sink);
      departed->position = file.position;
    }
    read_all(buffer, sink);
    close_idle();
    if (!polled_.more) {
      memory_.newest = std::max(listing.newest, listing.files.empty() ? memory_.newest : 0);
      tidy();
    }
    if (const std::set globs(globs_.begin(), globs_.end()); globs != memory_.globs) {
      memory_.globs = globs;
      polled_.must_save = true;
    }
    return polled_;
  }

 private:
  int watch(const std::string& path, std::uint32_t events) {
    const int watch = inotify_ ? inotify_add_watch(inotify_.get(), path.c_str(), events) : -1;
    if (watch < 0) polled_.again = 1s;
    return watch;
  }

  // A file that appears between the listing and a new watch must not go unnoticed.
  Listing watch_and_list() {
    Listing listing = list(globs_, memory_.globs, memory_.newest);
    for (const auto& folder : listing.folders)
      watch(folder, IN_CREATE | IN_MOVED_TO | IN_MOVED_FROM | IN_DELETE | IN_ONLYDIR);
    if (std::exchange(folders_, listing.folders) != listing.folders) polled_.again = 50ms;
    return listing;
  }

  template <class Work>
  void guarded(Followed& file, Work work) {
    try {
      work();
    } catch (const std::system_error& error) {
      polled_.blind = fmt::format("cannot read {}: {}", file.path, error.code().message());
      file.file.reset();
    }
  }

  // It stays closed if that must wait for the next slice.
  void open(Followed& file) {
    polled_.more |= opened_ == most_open;
    if (opened_ == most_open) return;
    if (file.watch < 0) file.watch = watch(file.path, IN_MODIFY | IN_MOVE_SELF | IN_ATTRIB);
    file.file = File::open(file.path);
    if (!file.file) throw std::system_error(errno, std::generic_category());
    ++opened_;
    if (file.file->state().id == file.id) return;
    file.file.reset();  // It was rotated this very moment.
    polled_.more = true;
  }

  // Where its inode is now.
  static std::optional<Found> locate(const Followed& file, const std::map<FileId, const Found*>& listed) {
    // A device can have another number after a reboot.
    if (const auto state = state_of(file.path); state && state->id.inode == file.id.inode)
      return Found{file.path, *state};
    if (const auto found = listed.find(file.id); found != listed.end()) return *found->second;
    if (file.file && file.rotated) return std::nullopt;
    for (auto& other : beside(file.path, false)) {
      if (other.state.id == file.id) return other;
    }
    return std::nullopt;
  }

  // False if what was read is no longer in it.
  bool still_there(Followed& file, const std::optional<Found>& found) {
    if (file.file) return file.file->compressed() || file.intact();
    if (!found) return false;
    if (found->state == file.settled || (file.unpacked != 0 && found->state.modified == file.unpacked))
      return true;
    open(file);
    if (file.file && !file.intact()) return false;
    if (file.file) file.resume(file.position);
    return true;
  }

  std::list<Followed> track(const Listing& listing) {
    std::map<FileId, const Found*> listed;
    for (const auto& found : listing.files) listed.emplace(found.state.id, &found);
    std::list<Followed> lost;
    for (auto next = memory_.files.begin(); next != memory_.files.end();) {
      const auto file = next++;
      const auto found = locate(*file, listed);
      const std::string path = file->path;
      if (found) file->id = found->state.id;
      file->listed = listed.contains(file->id);
      if (found ? found->path != path : !file->rotated) {
        memory_.vacated.insert(path);
        if (found) file->path = found->path;
        file->rotated = !found || found->path != file->home;
        polled_.must_save = true;
        file->active = now_;
      }
      bool there = true;
      guarded(*file, [&] { there = still_there(*file, found); });
      if (there) continue;
      memory_.vacated.insert(path);
      depart(*file);
      lost.splice(lost.end(), memory_.files, file);
    }
    return lost;
  }

  void depart(const Followed& file) {
    if (file.watch >= 0) inotify_rm_watch(inotify_.get(), file.watch);
    if (file.position.read > 0) memory_.departed.push_back({file.path, file.position, now_});
    polled_.must_save = true;
  }

  void take_in(const Listing& listing, const std::list<Followed>& lost) {
    std::set<FileId> known;
    for (const auto& file : memory_.files) known.insert(file.id);
    const auto add = [&](const Found& found) -> Followed& {
      Followed& file = memory_.files.emplace_back();
      file.path = found.path;
      file.id = found.state.id;
      file.home = found.archive ? "" : found.path;
      file.rotated = found.archive;
      file.active = now_;
      file.listed = file.undecided = polled_.must_save = true;
      return file;
    };
    for (const auto& found : listing.files) {
      if (!known.insert(found.state.id).second) continue;
      Followed& file = add(found);
      guarded(file, [&] { begin(file, found); });
    }
    // A copy may have any name that begins like its original's, and is known by its content.
    for (const auto& gone : lost) {
      for (const auto& found : gone.position.read > 0 ? beside(gone.path, true) : std::vector<Found>{}) {
        const auto copy = known.contains(found.state.id) ? std::nullopt : File::open(found.path);
        if (!copy || !gone.position.begins(copy->bytes(0, Position::sample)) || !gone.position.ends_in(*copy))
          continue;
        known.insert(found.state.id);
        guarded(add(found), [&] { open(memory_.files.back()); });
      }
    }
    for (const auto& file : memory_.files) memory_.vacated.erase(file.path);
    if (memory_.vacated.size() > most_departed) memory_.vacated.clear();
  }

  void begin(Followed& file, const Found& found) {
    const bool compressed = found.path.ends_with(".gz");
    if (found.first_sight)
      file.position.backlog = compressed ? std::numeric_limits<std::uint64_t>::max() : found.state.size;
    // What takes the place of a rotated or truncated log is new, even if it begins with the same words.
    const bool successor = memory_.vacated.contains(found.path) && !found.archive && !compressed;
    const auto replaced = std::ranges::find_if(memory_.departed, [&](const Departed& one) {
      return one.path == found.path && one.at == now_ && one.position.read >= Position::sample;
    });
    file.undecided = !successor || replaced != memory_.departed.end();
    open(file);
    if (!file.file || !found.first_sight || file.file->pipe()) return;
    // A large file that has long been idle holds nothing that matters now.
    const Time modified = found.state.written();
    if (!compressed && found.state.size > bytes_per_slice && modified + horizon_ + 24h < now_)
      file.skip_to(found.state.size);
    if (compressed && modified + horizon_ < now_) {
      file.settle(found.state);
      file.undecided = false;
    }
  }

  // Whether `original` has the same bytes where `copy` ends.
  static bool mirrors(const Followed& copy, const Followed& original, std::string_view head,
                      std::uint64_t size) {
    if (original.position.read == 0 ? !named_after(copy.path, original.path)
                                    : size >= Position::sample && !original.position.begins(head)) {
      return false;
    }
    const auto reopened = original.file ? std::nullopt : File::open(original.path);
    const auto& file = original.file ? original.file : reopened;
    const auto last = size - std::min(size, Position::sample);
    return file && !file->pipe() && !file->compressed() && file->bytes(0, head.size()) == head &&
           file->bytes(last, size - last) == copy.file->bytes(last, size - last);
  }

  // Passes over whatever part of a new file has been read under another name.
  void decide(Followed& file) {
    if (!file.undecided || !file.file) return;
    const auto state = file.file->state();
    const auto size = state.size;
    if (size <= file.position.read && !file.file->pipe()) return file.settle(state);
    const auto head = file.file->pipe() ? "" : file.file->bytes(0, Position::sample);
    const auto go_on_from = [&](const Position& known) {
      if (known.read <= file.position.read || !known.begins(head) || !known.ends_in(*file.file)) return false;
      file.resume(known);
      return true;
    };
    bool mirror = false;
    for (auto& departed : memory_.departed) {
      if (go_on_from(departed.position)) {
        departed.found = true;
        file.rotated |= departed.path != file.path;
      } else if (!file.file->compressed() && size < departed.position.read &&
                 departed.position.begins(head) && departed.path != file.path) {
        file.skip_to(size);  // It was copied before the last lines came.
      }
    }
    for (const auto& other : memory_.files) {
      if (head.empty() || size <= file.position.backlog) break;
      if (&other == &file || other.undecided) continue;
      const bool same = !file.file->compressed() && mirrors(file, other, head, size);
      mirror |= same;
      if (same && size <= other.position.read) file.skip_to(size);
      if (!same) go_on_from(other.position);
    }
    file.undecided = mirror;
    polled_.must_save = true;
  }

  void read_all(const Buffer& buffer, const Sink& sink) {
    std::vector<std::tuple<bool, std::int64_t, Followed*>> order;
    for (auto& file : memory_.files) {
      if (file.file && !file.undecided) order.emplace_back(!file.rotated, file.file->state().modified, &file);
    }
    std::ranges::sort(order);
    std::size_t total = 0;
    for (const auto& [live, modified, file] : order) {
      guarded(*file, [&, &file = *file] {
        const auto state = file.file->state();
        for (std::size_t count = 1; count > 0 && total < bytes_per_slice; total += count)
          count = file.read(buffer, now_, sink);
        if (total >= bytes_per_slice || (!file.file->compressed() && !file.intact())) return;
        if (file.rotated && file.position.unfinished > 0) {
          if (daemon_ && now_ < file.active + fragment_wait && !file.file->compressed()) return;
          file.flush(buffer, now_, sink);
          polled_.must_save = true;
        }
        file.settle(state);
      });
    }
    polled_.moved = total > 0;
    polled_.more |= total >= bytes_per_slice;
  }

  void close_idle() {
    memory_.files.sort([](const Followed& one, const Followed& other) { return one.active > other.active; });
    std::size_t open = 0;
    for (auto& file : memory_.files) {
      if (file.file && !file.file->pipe() && ++open > most_open && file.file->state() == file.settled)
        file.file.reset();
    }
  }

  void tidy() {
    memory_.files.remove_if([&](Followed& file) {
      file.active = std::min(file.active, now_);
      const bool deleted = file.file && file.file->state().deleted;
      if (!file.listed && file.active + (deleted ? held_open_for : remembered_for) < now_)
        return depart(file), true;
      if (file.rotated && now_ < file.active + 10s)
        polled_.again = std::min(polled_.again.value_or(1s), 1000ms);
      return false;
    });
    memory_.departed.remove_if([&](const Departed& one) { return one.at + remembered_for < now_; });
    while (memory_.departed.size() > most_departed) memory_.departed.pop_front();
  }

  std::vector<std::string> globs_;
  bool daemon_;
  Duration horizon_;
  Descriptor inotify_;
  TailerMemory memory_;
  std::set<std::string> folders_;
  std::size_t opened_ = 0;  // In this poll.
  Time now_;
  Polled polled_;
};

}  // namespace

std::unique_ptr<Source> follow_files(std::vector<std::string> globs, const Following& following) {
  return std::make_unique<Tailer>(std::move(globs), following);
}

}  // namespace barkonce::logs
