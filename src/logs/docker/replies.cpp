#include "replies.hpp"

#include <endian.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "barkonce/detect/decoder.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce::logs {
namespace {

constexpr std::size_t frame_header = 8;  // The stream, three zeros and a 32-bit size.
constexpr std::size_t longest_stamp = 40;

// Takes `2027-01-02T03:04:05.123456789Z ` off the front. Podman writes it in the host's zone.
Nanos take_stamp(std::string_view& line) {
  const auto word = line.substr(0, std::min(line.find(' '), longest_stamp));
  const Nanos at = read_docker_time(word);
  if (at != 0) line.remove_prefix(std::min(line.size(), word.size() + 1));
  return at;
}

// Swarm names a task SERVICE.SLOT.TASK, with the node for the slot if the service is global.
Container container_of(std::string id, std::string_view name, const Json& labels) {
  constexpr std::size_t task_id_size = 25;
  name.remove_prefix(name.rfind('/') + 1);
  Container container{std::move(id), std::string(name),
                      text_of(member(labels, "com.docker.swarm.service.name"))};
  if (name.empty()) container.name = container.short_id();
  const auto parts = split(name, '.');
  if (container.service.empty() && parts.size() == 3 && parts[2].size() == task_id_size &&
      std::ranges::all_of(parts[2], [](unsigned char c) { return std::isalnum(c); }))
    container.service = parts[0];
  if (!container.service.empty()) container.slot = parts.size() < 3 ? "1" : parts[parts.size() - 2];
  return container;
}

}  // namespace

bool Container::matches(const std::vector<std::string>& globs) const {
  // The id becomes part of a URL, so its characters are checked.
  const auto plain = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_'; };
  const auto names = [&](const std::string& glob) {
    return glob_match(glob, name) || (!service.empty() && glob_match(glob, service));
  };
  return !id.empty() && std::ranges::all_of(id, plain) &&
         (globs.empty() || std::ranges::any_of(globs, names));
}

std::vector<Container> read_containers(std::string_view list) {
  std::vector<Container> containers;
  const auto consume = [&](int depth, Json::parse_event_t event, const Json& one) {
    if (depth != 1 || event != Json::parse_event_t::object_end) return depth < 4;
    const Json& names = member(one, "Names");
    const auto name = names.is_array() && !names.empty() ? text_of(names[0]) : "";
    containers.push_back(container_of(text_of(member(one, "Id")), name, member(one, "Labels")));
    const Json& state = member(one, "State");
    containers.back().running = state != "exited" && state != "created" && state != "dead";
    return false;
  };
  std::ignore = Json::parse(list, consume, false);
  return containers;
}

std::optional<DockerEvent> read_docker_event(std::string_view line) {
  const Json json = parse_json(line);
  const Json& stamp = member(json, "timeNano");
  if (!stamp.is_number_integer()) return std::nullopt;
  DockerEvent event{.at = stamp.get<Nanos>()};
  if (member(json, "Type") != "container") return event;
  const Json& attributes = member(member(json, "Actor"), "Attributes");
  const auto attribute = [&](std::string_view name) { return text_of(member(attributes, name)); };
  event.container = container_of(text_of(member(member(json, "Actor"), "ID")), attribute("name"), attributes);
  event.action = text_of(member(json, "Action"));
  event.exit_code = attribute("exitCode");
  event.signal = attribute("signal");
  // Podman uses other names.
  if (event.action == "died") event.action = "die";
  if (event.action == "remove") event.action = "destroy";
  if (event.exit_code.empty()) event.exit_code = attribute("containerExitCode");
  event.out_of_memory = attribute("oomKilled") == "true";
  return event;
}

bool Inspection::crashed() const {
  return out_of_memory || (exit_code != 0 && exit_code != 128 + SIGTERM && exit_code != 128 + SIGKILL);
}

Inspection read_inspection(std::string_view response) {
  const Json json = parse_json(response);
  const Json& state = member(json, "State");
  const Json& policy = member(member(json, "HostConfig"), "RestartPolicy");
  const Json& policy_name = member(policy, "Name");
  const auto whole = [](const Json& value) {
    return value.is_number_integer() ? std::optional(value.get<std::int32_t>()) : std::nullopt;
  };
  const Json& log = member(member(json, "HostConfig"), "LogConfig");
  const auto status = text_of(member(state, "Status"));
  const bool restarting = status == "restarting" || member(state, "Restarting") == true;
  return {
      .found = json.is_object(),
      .no_policy = policy_name == "no" || (policy_name.is_string() && text_of(policy_name).empty()),
      .on_failure = policy_name == "on-failure",
      .most_restarts = whole(member(policy, "MaximumRetryCount")).value_or(0),
      .restarts = whole(member(json, "RestartCount")),
      .down = !restarting && (member(state, "Running") == false || status == "exited" || status == "dead"),
      .restarting = restarting,
      .out_of_memory = member(state, "OOMKilled") == true,
      .exit_code = whole(member(state, "ExitCode")).value_or(0),
      .rotates_log = json.is_object() && (log.is_null() || member(log, "Type") == "local" ||
                                          !member(member(log, "Config"), "max-size").is_null()),
      .error = printable(text_of(member(state, "Error"))),
      .created = read_docker_time(text_of(member(json, "Created"))),
      .started = read_docker_time(text_of(member(state, "StartedAt"))),
      .finished = read_docker_time(text_of(member(state, "FinishedAt")))};
}

void OutputParser::consume(std::string& bytes, const Visit& visit) {
  std::string_view rest = bytes;
  while (!rest.empty() && (frame_left_ > 0 || static_cast<unsigned char>(rest[0]) <= 3)) {
    const bool begins = frame_left_ == 0;
    if (begins) {
      std::uint32_t size = 0;
      if (rest.size() >= frame_header) std::memcpy(&size, rest.data() + 4, sizeof size);
      if (rest.size() < frame_header + std::min<std::size_t>(be32toh(size), longest_stamp))
        return void(bytes.erase(0, bytes.size() - rest.size()));
      stream_ = static_cast<unsigned char>(rest[0]);
      frame_left_ = be32toh(size);
      rest.remove_prefix(frame_header);
    }
    const auto piece = rest.substr(0, frame_left_);
    // Stream 3 carries the daemon's own errors.
    if (stream_ < 3) add(stream_ == 2 ? 1 : 0, piece, begins, visit);
    frame_left_ -= piece.size();
    rest.remove_prefix(piece.size());
  }
  add(0, rest, false, visit);
  bytes.clear();
}

void OutputParser::add(std::size_t stream, std::string_view text, bool stamped, const Visit& visit) {
  std::string& unfinished = unfinished_[stream];
  // Each piece of a long line comes with a stamp of its own.
  if (stamped && !unfinished.empty()) take_stamp(text);
  while (!text.empty()) {
    const auto end = text.find('\n');
    unfinished += text.substr(0, std::min(end, longest_line - unfinished.size()));
    if (end == std::string_view::npos) return;
    text.remove_prefix(end + 1);
    std::string_view line = unfinished;
    const Nanos at = take_stamp(line);
    visit(at, line);
    unfinished.clear();
  }
}

}  // namespace barkonce::logs
