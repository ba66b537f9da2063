#include "checkpoint.hpp"

#include "barkonce/model/json.hpp"
#include "names.hpp"

namespace barkonce::logs {

BARKONCE_STORED(Position, read, unfinished, skipping, backlog, head, tail, line)
BARKONCE_STORED(FileId, device, inode)
BARKONCE_STORED(MissingFile, path, position, at, found, home, id, modified, behind, searches, owed)
BARKONCE_STORED(FollowedFile, path, home, id, position, undecided, rotated, successor, piped, active,
                unpacked, behind, known_size)
BARKONCE_STORED(Checkpoint, globs, newest, looked, vacated, departed)

namespace {

// The members that most files leave at their defaults.
Json optional_members(const FollowedFile& file) {
  Json object;
  const Position& position = file.position;
  if (file.home != file.path) object["home"] = file.home;
  if (position.unfinished > 0 || position.skipping || position.backlog > position.read)
    object["position"] = position;
  if (file.undecided) object["undecided"] = true;
  if (file.undecided && file.successor) object["successor"] = true;
  if (file.rotated) object["rotated"] = true;
  if (file.piped) object["piped"] = true;
  if (file.unpacked != 0) object["unpacked"] = file.unpacked;
  if (file.behind) object["behind"] = file.behind;
  if (file.known_size > 0) object["known_size"] = file.known_size;
  if (file.settled && file.settled->size != position.read) object["size"] = file.settled->size;
  return object;
}

// All files are saved whenever one changes, so each is a compact row under the name of its folder.
Json row_of(const FollowedFile& file) {
  const auto state = file.settled.value_or(FileState{});
  Json::array_t row{name_of(file.path),
                    file.id.device,
                    file.id.inode,
                    file.position.read,
                    file.position.head,
                    file.position.tail,
                    state.modified,
                    state.changed - state.modified,
                    (file.active - state.written()).count(),
                    file.position.line};
  if (auto extra = optional_members(file); !extra.is_null()) row.push_back(std::move(extra));
  return row;
}

void read_row(const std::string& folder, const Json& row, FollowedFile& file) {
  std::size_t column = 0;
  const auto take = [&](auto&... values) { (row.at(column++).get_to(values), ...); };
  std::string name;
  FileState state;
  std::int64_t active = 0;
  take(name, file.id.device, file.id.inode, file.position.read, file.position.head, file.position.tail,
       state.modified, state.changed, active);
  file.home = file.path = folder + name;
  file.active = state.written() + Duration(active);
  state.size = file.position.read;
  state.changed += state.modified;
  if (state.changed != 0) file.settled = state;
  if (column < row.size() && row[column].is_number()) take(file.position.line);
  if (column == row.size()) return;
  row[column].get_to(file);
  if (file.settled) file.settled->size = row[column].value("size", state.size);
}

}  // namespace

Checkpoint::Checkpoint(const std::string& saved) {
  if (saved.empty()) return;
  const Json json = Json::parse(saved);
  json.get_to(*this);
  // Version 0.1.0 saved no `looked`, and saved each file as an object.
  if (!json.contains("looked")) looked = time_of_file(newest);
  for (const Json& object : member(json, "files")) object.get_to(files.emplace_back());
  for (const Json& folder : member(json, "folders")) {
    const std::string path = folder.at(0);
    for (std::size_t row = 1; row < folder.size(); ++row) read_row(path, folder[row], files.emplace_back());
  }
}

std::string Checkpoint::save() const {
  Json json = *this;
  Json& folders = json["folders"] = Json::array();
  std::optional<std::string> previous;
  for (const FollowedFile& file : files) {
    if (auto folder = folder_of(file.path); folder != previous) {
      folders.push_back(Json::array({folder}));
      previous = std::move(folder);
    }
    folders.back().push_back(row_of(file));
  }
  return dump(json);
}

}  // namespace barkonce::logs
