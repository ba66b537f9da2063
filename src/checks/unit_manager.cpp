#include "unit_manager.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace barkonce {
namespace {

constexpr const char* service = "org.freedesktop.systemd1";

int checked(int result) { return result >= 0 ? result : throw std::runtime_error(std::strerror(-result)); }

struct Error : sd_bus_error {
  Error() : sd_bus_error{} {}
  ~Error() { sd_bus_error_free(this); }
};

// Cron sets no XDG_RUNTIME_DIR, and a small server may have no message bus but systemd's own socket.
std::pair<std::string, bool> address_and_whether_a_bus(bool user) {
  if (const char* given = std::getenv(user ? "DBUS_SESSION_BUS_ADDRESS" : "DBUS_SYSTEM_BUS_ADDRESS")) {
    return {given, true};
  }
  const char* runtime = std::getenv("XDG_RUNTIME_DIR");
  const auto folder = !user ? "/run" : runtime != nullptr ? runtime : fmt::format("/run/user/{}", getuid());
  const auto direct = folder + "/systemd/private";
  if (access(direct.c_str(), W_OK) == 0) return {"unix:path=" + direct, false};
  return {"unix:path=" + folder + (user ? "/bus" : "/dbus/system_bus_socket"), true};
}

}  // namespace

UnitManager::UnitManager(bool user, Duration timeout) {
  const auto [address, is_bus] = address_and_whether_a_bus(user);
  sd_bus* bus = nullptr;
  checked(sd_bus_new(&bus));
  bus_.reset(bus);
  checked(sd_bus_set_address(bus, address.c_str()));
  checked(sd_bus_set_bus_client(bus, is_bus ? 1 : 0));
  checked(sd_bus_set_method_call_timeout(bus, timeout / 1us));
  if (const int result = sd_bus_start(bus); result < 0) {
    throw std::runtime_error(fmt::format("{}: {}", address, std::strerror(-result)));
  }
}

std::vector<Unit> UnitManager::named(const std::vector<std::string>& names) const {
  return names.empty() ? std::vector<Unit>() : list("ListUnitsByNames", {names});
}

std::vector<Unit> UnitManager::matching(const std::vector<std::string>& globs) const {
  return globs.empty() ? std::vector<Unit>() : list("ListUnitsByPatterns", {{}, globs});
}

std::vector<std::string> UnitManager::files_matching(const std::vector<std::string>& globs) const {
  if (globs.empty()) return {};
  const Message reply = call("ListUnitFilesByPatterns", {{}, globs});
  std::vector<std::string> names;
  checked(sd_bus_message_enter_container(reply.get(), 'a', "(ss)"));
  for (const char* path = nullptr; checked(sd_bus_message_read(reply.get(), "(ss)", &path, nullptr)) > 0;) {
    names.emplace_back(basename(path));
  }
  return names;
}

UnitManager::Message UnitManager::call(const char* method, const Lists& arguments) const {
  sd_bus_message* message = nullptr;
  checked(sd_bus_message_new_method_call(bus_.get(), &message, service, "/org/freedesktop/systemd1",
                                         "org.freedesktop.systemd1.Manager", method));
  const Message request(message, sd_bus_message_unref);
  for (const auto& texts : arguments) {
    checked(sd_bus_message_open_container(message, 'a', "s"));
    for (const auto& text : texts) checked(sd_bus_message_append(message, "s", text.c_str()));
    checked(sd_bus_message_close_container(message));
  }
  Error error;
  if (const int result = sd_bus_call(bus_.get(), request.get(), 0, &error, &message); result < 0) {
    throw std::runtime_error(error.message != nullptr ? error.message : std::strerror(-result));
  }
  return {message, sd_bus_message_unref};
}

std::vector<Unit> UnitManager::list(const char* method, const Lists& arguments) const {
  const Message reply = call(method, arguments);
  sd_bus_message* message = reply.get();
  std::vector<Unit> units;
  std::array<const char*, 5> text{};
  checked(sd_bus_message_enter_container(message, 'a', "(ssssssouso)"));
  while (checked(sd_bus_message_read(message, "(ssssssouso)", &text[0], nullptr, &text[1], &text[2], &text[3],
                                     nullptr, &text[4], nullptr, nullptr, nullptr)) > 0) {
    units.push_back({text[0], text[1], text[2], text[3], text[4]});
  }
  return units;
}

UnitExit UnitManager::last_exit(const Unit& unit) const {
  auto type = unit.name.substr(unit.name.rfind('.') + 1);
  type[0] = static_cast<char>(toupper(type[0]));
  const auto interface = fmt::format("{}.{}", service, type);
  const auto get = [&](const char* property, char signature, void* value) {
    sd_bus_get_property_trivial(bus_.get(), service, unit.path.c_str(), interface.c_str(), property, nullptr,
                                signature, value);
  };
  UnitExit end;
  char* result = nullptr;
  if (sd_bus_get_property_string(bus_.get(), service, unit.path.c_str(), interface.c_str(), "Result", nullptr,
                                 &result) < 0) {
    return end;
  }
  end.result = std::unique_ptr<char, decltype(&free)>(result, free).get();
  if (type != "Service") return end;
  get("ExecMainCode", 'i', &end.code);
  get("ExecMainStatus", 'i', &end.status);
  get("NRestarts", 'u', &end.restarts);
  return end;
}

}  // namespace barkonce
