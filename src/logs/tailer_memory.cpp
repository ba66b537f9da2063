#include "tailer_memory.hpp"

#include "barkonce/model/json.hpp"
#include "names.hpp"

namespace barkonce::logs {

BARKONCE_STORED(Position, read, unfinished, skipping, backlog, head, tail, line)
BARKONCE_STORED(FileId, device, inode)
BARKONCE_STORED(Departed, path, position, at, found, home, id, modified, behind, searches, owed)

namespace {

template <class Value>
void read_member(const Json& object, const char* name, Value& value) {
  if (const auto found = object.find(name); found != object.end()) found->get_to(value);
}

// What only some files have. Version 0.1.0 stored every file as such an object.
void read_rare(const Json& object, Followed& file) {
  read_member(object, "path", file.path);
  read_member(object, "home", file.home);
  read_member(object, "id", file.id);
  read_member(object, "position", file.position);
  read_member(object, "undecided", file.undecided);
  read_member(object, "rotated", file.rotated);
  read_member(object, "successor", file.successor);
  read_member(object, "piped", file.piped);
  read_member(object, "active", file.active);
  read_member(object, "unpacked", file.unpacked);
  read_member(object, "behind", file.behind);
  read_member(object, "known_size", file.known_size);
  if (file.settled) read_member(object, "size", file.settled->size);
}

Json rare_of(const Followed& file) {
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

// All files are saved whenever one is, so each is a short row under the name of its folder.
Json row_of(const Followed& file) {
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
  if (auto rare = rare_of(file); !rare.is_null()) row.push_back(std::move(rare));
  return row;
}

void read_row(const std::string& folder, const Json& row, Followed& file) {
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
  if (column < row.size()) read_rare(row[column], file);
}

}  // namespace

TailerMemory::TailerMemory(const std::string& saved) {
  if (saved.empty()) return;
  const Json json = Json::parse(saved);
  read_member(json, "globs", globs);
  read_member(json, "newest", newest);
  looked = time_of_file(newest);
  read_member(json, "looked", looked);
  read_member(json, "departed", departed);
  read_member(json, "vacated", vacated);
  for (const Json& object : member(json, "files")) read_rare(object, files.emplace_back());
  for (const Json& folder : member(json, "folders")) {
    const std::string path = folder.at(0);
    for (std::size_t row = 1; row < folder.size(); ++row) read_row(path, folder[row], files.emplace_back());
  }
}

std::string TailerMemory::save() const {
  Json json{{"globs", globs}, {"newest", newest}, {"looked", looked}, {"vacated", vacated}};
  json["departed"] = departed;
  Json& folders = json["folders"] = Json::array();
  std::optional<std::string> previous;
  for (const Followed& file : files) {
    if (auto folder = folder_of(file.path); folder != previous) {
      folders.push_back(Json::array({folder}));
      previous = std::move(folder);
    }
    folders.back().push_back(row_of(file));
  }
  return dump(json);
}

}  // namespace barkonce::logs
