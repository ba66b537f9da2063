#include "barkonce/config/section.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/system/read_file.hpp"
#include "table.hpp"

namespace barkonce::config {
namespace {

template <class T>
std::optional<T> value_of(Table& table, std::string_view key, const toml::node* node,
                          std::string_view wanted) {
  if (node == nullptr) return std::nullopt;
  auto value = std::is_same_v<T, double> ? node->value<T>() : node->value_exact<T>();
  if (value) {
    table.record(fmt::format("{}={}", key, *value));
  } else {
    table.error(key, fmt::format("must be {}", wanted));
  }
  return value;
}

template <class T>
std::vector<T> list_of(Table& table, std::string_view key, std::string_view wanted) {
  std::vector<T> values;
  const auto add = [&](const toml::node* node) {
    if (auto value = value_of<T>(table, key, node, wanted)) values.push_back(std::move(*value));
  };
  const toml::node* node = table.find(key);
  if (node != nullptr && node->is_array()) {
    for (const auto& element : *node->as_array()) add(&element);
  } else {
    add(node);
  }
  return values;
}

std::vector<std::string> keys_of(const Table& table) {
  std::vector<std::string> keys;
  std::set<std::string_view> seen;
  for (const toml::table* layer : table.layers) {
    std::multimap<toml::source_position, std::string_view> in_order;
    for (const auto& [key, node] : *layer) in_order.emplace(key.source().begin, key.str());
    for (const auto& [position, key] : in_order) {
      if (seen.insert(key).second) keys.emplace_back(key);
    }
  }
  return keys;
}

// Another process may have a variable or a permission that this one lacks, so that is not always an error.
// A missing or empty file is one `for_everyone`.
void mark_incomplete(Table& table, std::string_view key, std::string_view problem,
                     bool for_everyone = false) {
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
      mark_incomplete(
          table, key,
          fmt::format("the environment variable {} is {}", name, set != nullptr ? "empty" : "not set"));
      whole = false;
    }
    if (is_secret_name(name)) remember_secret(value);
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
    mark_incomplete(table, key, fmt::format("cannot read {}: {}", path, std::strerror(error)), gone);
    return std::nullopt;
  }
  const std::string value(trim(replace_all(*text, "\uFEFF", "")));
  if (value.empty()) mark_incomplete(table, key, path + " is empty", true);
  table.record(value);
  return value.empty() ? std::nullopt : std::optional(value);
}

}  // namespace

const std::string& Section::name() const { return table_->name; }

bool Section::empty() const { return std::ranges::all_of(table_->layers, &toml::table::empty); }

Section::Type Section::type(std::string_view key) const {
  const toml::node* node = table_->find(key);
  if (node == nullptr) return Type::absent;
  if (node->is_string()) return Type::text;
  if (node->is_number()) return Type::number;
  if (node->is_boolean()) return Type::flag;
  if (node->is_array()) return Type::list;
  return node->is_table() ? Type::table : Type::other;
}

void Section::require(std::string_view key) const {
  const auto as_file = [&](const toml::table* layer) { return layer->contains(std::string(key) + "_file"); };
  if (!has(key) && std::ranges::none_of(table_->layers, as_file)) error(key, "is required");
}

void Section::error(std::string_view key, std::string_view problem) const { table_->error(key, problem); }

std::optional<std::string> Section::text(std::string_view key) const {
  return value_of<std::string>(*table_, key, table_->find(key), "a string in quotes");
}

std::optional<bool> Section::flag(std::string_view key) const {
  return value_of<bool>(*table_, key, table_->find(key), "true or false, without quotes");
}

std::optional<double> Section::number(std::string_view key) const {
  const auto value = value_of<double>(*table_, key, table_->find(key), "a number");
  if (!value || std::isfinite(*value)) return value;
  error(key, "must be a finite number");
  return std::nullopt;
}

std::optional<std::int64_t> Section::integer(std::string_view key, std::int64_t least,
                                             std::int64_t most) const {
  const auto value = value_of<std::int64_t>(*table_, key, table_->find(key), "a whole number");
  if (!value || (*value >= least && *value <= most)) return value;
  error(key,
        *value < least ? fmt::format("must be at least {}", least) : fmt::format("must be at most {}", most));
  return std::nullopt;
}

std::optional<Duration> Section::duration(std::string_view key, Duration least) const {
  constexpr std::string_view wanted = R"(a duration such as "250ms", "30s", "1h30m" or "7d")";
  const auto written = value_of<std::string>(*table_, key, table_->find(key), wanted);
  if (!written) return std::nullopt;
  const auto value = parse_duration(*written);
  if (value && *value >= least) return value;
  error(key, value ? "must be at least " + format_duration(least)
                   : fmt::format("\"{}\" is not {}", *written, wanted));
  return std::nullopt;
}

std::vector<std::string> Section::texts(std::string_view key) const {
  return list_of<std::string>(*table_, key, "a list of strings");
}

std::vector<std::int64_t> Section::integers(std::string_view key) const {
  return list_of<std::int64_t>(*table_, key, "a list of whole numbers");
}

Pairs Section::pairs(std::string_view key) const {
  const Section inner = table(key);
  Pairs all;
  for (const auto& name : keys_of(*inner.table_)) {
    if (auto value = inner.text(name)) all.emplace_back(name, std::move(*value));
  }
  std::ranges::sort(all);
  return all;
}

std::optional<std::size_t> Section::choice(std::string_view key,
                                           const std::vector<std::string>& choices) const {
  const auto written = text(key);
  if (!written) return std::nullopt;
  const auto found = std::ranges::find(choices, lower(trim(*written)), lower);
  if (found != choices.end()) return found - choices.begin();
  error(key, fmt::format(R"("{}" is not one of {}; did you mean "{}"?)", *written, fmt::join(choices, ", "),
                         nearest(*written, choices).value_or("")));
  return std::nullopt;
}

std::filesystem::path Section::folder() const {
  const Table* table = table_;
  while (table->layers.empty() && table->parent != nullptr) table = table->parent;
  const auto file = table->layers.empty() ? nullptr : table->layers.front()->source().path;
  return std::filesystem::absolute(file ? std::filesystem::path(*file) : table_->files.main).parent_path();
}

std::string Section::resolve(std::string_view path) const {
  const char* home = std::getenv("HOME");
  if (path.starts_with("~/") && home != nullptr) return home + std::string(path.substr(1));
  return (folder() / path).lexically_normal();
}

std::optional<std::string> Section::path(std::string_view key) const {
  const auto written = text(key);
  if (written && written->empty()) error(key, "must not be empty");
  return written ? std::optional(resolve(*written)) : std::nullopt;
}

std::vector<std::string> Section::paths(std::string_view key) const {
  auto all = texts(key);
  for (auto& path : all) path = resolve(path);
  return all;
}

std::optional<Command> Section::command(std::string_view key) const {
  if (!has(key)) return std::nullopt;
  auto arguments = texts(key);
  if (arguments.empty() || trim(arguments.front()).empty()) {
    error(key, "must name a program");
    return std::nullopt;
  }
  if (type(key) == Type::text) arguments.insert(arguments.begin(), {"/bin/sh", "-c"});
  return Command{.arguments = std::move(arguments), .directory = folder()};
}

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
    // Only the last word is masked, since a service that echoes a token leaves out the "Bearer" before it.
    if (is_secret_name(name) || *value != written) remember_secret(split(*value, ' ').back());
    all.emplace_back(name, *value);
  }
  return all;
}

bool Section::complete() const { return table_->complete; }

Section Section::table(std::string_view key) const {
  if (has(key) && type(key) != Type::table) error(key, "must be a table");
  std::vector<const toml::table*> layers;
  for (const toml::table* layer : table_->layers) {
    if (const auto* inner = layer->get_as<toml::table>(key)) layers.push_back(inner);
  }
  return Section(table_->open(key, std::move(layers)));
}

std::vector<Section> Section::tables(std::string_view key) const {
  if (!has(key)) return {};
  std::vector<Section> all;
  for (const toml::table* layer : table_->layers) {
    const auto* list = layer->get_as<toml::array>(key);
    if (list != nullptr && list->is_array_of_tables()) {
      for (const auto& element : *list) {
        all.emplace_back(table_->open(fmt::format("{}[{}]", key, all.size() + 1), {element.as_table()}));
      }
    } else if (layer->contains(key) && (list == nullptr || !list->empty())) {
      error(key, "must be a list of tables");
    }
  }
  return all;
}

std::vector<Section> Section::children() const {
  std::vector<Section> all;
  for (const auto& key : keys_of(*table_)) {
    if (type(key) == Type::table) {
      all.push_back(table(key));
    } else {
      error(key, fmt::format("must be under a heading with a name, such as [{}.NAME]", table_->path));
    }
  }
  return all;
}

void Section::skip_rest() const { table_->skipped = true; }

std::vector<KeyError> Section::errors() const {
  table_->report_unknown_keys();
  return table_->errors;
}

std::string Section::fingerprint() const { return table_->values; }

}  // namespace barkonce::config
