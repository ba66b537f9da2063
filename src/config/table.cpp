#include "table.hpp"

#include <fmt/format.h>

#include "barkonce/model/text.hpp"

namespace barkonce::config {
namespace {

std::string dotted(const std::string& path, std::string_view key) {
  return path.empty() || key.empty() ? path + std::string(key) : fmt::format("{}.{}", path, key);
}

// Each table above this one records the mistake too, under its own key that leads here.
void note_mistake(Table& table, std::string key, bool unknown) {
  for (Table* each = &table; each != nullptr; each = each->parent) {
    each->errors.push_back({key, unknown});
    if (!key.empty() || !unknown) key = each->name.substr(0, each->name.find('['));
  }
}

}  // namespace

const toml::node* Table::find(std::string_view key) {
  known_keys.emplace(key);
  for (const toml::table* layer : layers) {
    if (const toml::node* node = layer->get(key)) return node;
  }
  return nullptr;
}

void Table::record(std::string_view value) {
  for (Table* table = this; table->parent != nullptr; table = table->parent)
    table->values.append(value) += '\n';
}

void Table::error(std::string_view key, std::string_view problem) {
  const toml::node* node = key.empty() ? nullptr : find(key);
  for (const Table* table = this; node == nullptr && table != nullptr; table = table->parent) {
    if (!table->layers.empty()) node = table->layers.front();
  }
  files.report(node != nullptr ? node->source() : toml::source_region{},
               fmt::format("{}: {}", dotted(path, key), problem));
  note_mistake(*this, std::string(key), false);
}

Table& Table::open(std::string_view key, std::vector<const toml::table*> child_layers) {
  auto& table = opened[std::string(key)];
  if (table == nullptr) {
    table = &files.tables.emplace_back(Table{.files = files,
                                             .parent = this,
                                             .name = std::string(key),
                                             .path = dotted(path, key),
                                             .layers = std::move(child_layers)});
  }
  return *table;
}

void Table::report_unknown_keys() {
  if (std::exchange(finished, true)) return;
  for (const auto& [key, inner] : opened) inner->report_unknown_keys();
  std::map<std::string_view, const toml::node*> seen;
  for (const toml::table* layer : layers) {
    for (const auto& [key, node] : *layer) {
      const std::string full_key = dotted(path, key.str());
      const auto [first, is_first] = seen.emplace(key.str(), &node);
      // Top-level tables may be spread over files; nothing else may.
      if (!is_first && (parent != nullptr || !(node.is_table() || node.is_array_of_tables()))) {
        const auto& other = first->second->source();
        files.report(key.source(),
                     fmt::format("{}: already set at {}:{}", full_key, *other.path, other.begin.line));
      }
      if (skipped || known_keys.contains(key.str())) continue;
      const auto guess = nearest(key.str(), {known_keys.begin(), known_keys.end()});
      files.report(key.source(),
                   full_key + ": unknown key" + (guess ? fmt::format("; did you mean \"{}\"?", *guess) : ""));
      note_mistake(*this, guess && resembles(key.str(), *guess) ? *guess : "", true);
    }
  }
}

}  // namespace barkonce::config
