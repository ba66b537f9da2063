// The settings that come from outside the file: ${NAME} and KEY_file.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "table.hpp"

namespace barkonce::config {
namespace {

// Another process may have the variables and the rights that this one lacks, but not a file that is gone.
void lack(Table& table, std::string_view key, std::string_view problem, bool for_everyone = false) {
  const Secrets secrets = table.files.secrets;
  if (secrets == Secrets::required || (for_everyone && secrets == Secrets::optional))
    table.error(key, problem);
  for (Table* each = &table; each != nullptr; each = each->parent) each->complete = false;
}

std::optional<std::string> expand(Table& table, std::string_view key, std::string_view text) {
  std::string expanded;
  bool whole = true;
  for (auto open = text.find("${"); open != std::string_view::npos; open = text.find("${")) {
    const auto close = text.find('}', open);
    if (close == std::string_view::npos) {
      table.error(key, "has a ${ without its }");
      return std::nullopt;
    }
    const std::string name(text.substr(open + 2, close - open - 2));
    const char* set = std::getenv(name.c_str());
    const auto value = trim(set != nullptr ? set : "");
    if (value.empty()) {
      lack(table, key,
           fmt::format("the environment variable {} is {}", name, set != nullptr ? "empty" : "not set"));
      whole = false;
    }
    if (sounds_secret(name)) remember_secret(value);
    expanded.append(text.substr(0, open)).append(value);
    text.remove_prefix(close + 1);
  }
  table.record(expanded.append(text));
  return whole ? std::optional(expanded) : std::nullopt;
}

std::optional<std::string> secret_in_file(Table& table, std::string_view key, const std::string& path) {
  table.files.inputs.emplace(path, version_of(path));
  const auto text = read_file(path);
  if (!text) {
    const int error = errno;
    // systemd shows a service's credentials to that service alone.
    const bool gone = error == ENOENT && !path.starts_with("/run/credentials/");
    lack(table, key, fmt::format("cannot read {}: {}", path, std::strerror(error)), gone);
    return std::nullopt;
  }
  const std::string value(trim(replace_all(*text, "\uFEFF", "")));
  if (value.empty()) lack(table, key, path + " is empty", true);
  table.record(value);
  return value.empty() ? std::nullopt : std::optional(value);
}

}  // namespace

std::optional<std::string> Section::expanded(std::string_view key) const {
  if (type(key) == Type::number) {
    using Limits = std::numeric_limits<std::int64_t>;
    const auto number = integer(key, Limits::min(), Limits::max());
    return number ? std::optional(std::to_string(*number)) : std::nullopt;
  }
  const auto written = text(key);
  return written ? expand(*table_, key, *written) : std::nullopt;
}

std::vector<std::string> Section::expanded_texts(std::string_view key) const {
  std::vector<std::string> all;
  for (const auto& written : texts(key)) {
    if (auto value = expand(*table_, key, written)) all.push_back(std::move(*value));
  }
  return all;
}

std::optional<std::string> Section::secret(std::string_view key) const {
  const std::string file_key = std::string(key) + "_file";
  if (has(file_key) && has(key)) error(file_key, fmt::format("cannot be set together with {}", key));
  const auto file = expanded(file_key);
  auto value = file ? secret_in_file(*table_, file_key, resolve(*file)) : expanded(key);
  if (value && value->empty()) error(key, "must not be empty");
  if (value) remember_secret(*value);
  return value;
}

Pairs Section::secret_pairs(std::string_view key) const {
  Pairs all;
  for (const auto& [name, written] : pairs(key)) {
    const auto value = expand(*table(key).table_, name, written);
    if (!value) continue;
    // The last word, since a service that echoes a token leaves out the "Bearer" before it.
    if (sounds_secret(name) || *value != written) remember_secret(split(*value, ' ').back());
    all.emplace_back(name, *value);
  }
  return all;
}

bool Section::complete() const { return table_->complete; }

}  // namespace barkonce::config
