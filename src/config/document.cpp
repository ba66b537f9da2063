#include "barkonce/config/document.hpp"

#include <fmt/format.h>
#include <glob.h>
#include <sys/stat.h>

#include <cstring>
#include <span>

#include "barkonce/model/text.hpp"
#include "syntax.hpp"
#include "table.hpp"

namespace barkonce::config {
namespace {

std::string dotted(const std::string& path, std::string_view key) {
  return path.empty() || key.empty() ? path + std::string(key) : fmt::format("{}.{}", path, key);
}

void parse(Files& files, std::string_view text, const std::filesystem::path& name) {
  files.parsed.push_back(parse_leniently(text, name, [&](unsigned line, std::string_view words) {
    // The parser quotes what it saw, which may be a secret that lacks its quotes.
    files.unreadable.emplace(name, line,
                             fmt::format("not valid TOML: {}", words.substr(0, words.find(", saw '"))));
  }));
  files.tables.front().layers.push_back(&files.parsed.back());
}

void load(Files& files, const std::filesystem::path& file) {
  files.inputs.emplace(file, version_of(file));
  if (const auto text = read_file(file)) return parse(files, *text, file);
  files.unreadable.emplace(file, 0, fmt::format("cannot read it: {}", std::strerror(errno)));
}

void load_includes(Files& files) {
  for (const auto& pattern : Section(files.tables.front()).paths("include")) {
    // A pattern may match nothing, but a plain name must exist.
    glob_t found{};
    files.inputs.emplace(pattern, version_of(pattern));
    const auto stop_at = [](const char* /*folder*/, int error) {
      return error == ENOENT || error == ENOTDIR ? 0 : 1;
    };
    if (glob(pattern.c_str(), GLOB_NOMAGIC, stop_at, &found) == GLOB_ABORTED)
      files.unreadable.emplace(pattern, 0, "cannot read its folder");
    for (const char* file : std::span(found.gl_pathv, found.gl_pathc)) {
      std::error_code missing;
      if (!std::filesystem::equivalent(file, files.main, missing)) load(files, file);
    }
    globfree(&found);
  }
}

void note_mistake(Table& table, std::string key, bool unknown) {
  for (Table* each = &table; each != nullptr; each = each->parent) {
    each->mistakes.push_back({key, unknown});
    if (!key.empty() || !unknown) key = each->name.substr(0, each->name.find('['));
  }
}

void report_strays(Table& table) {
  if (std::exchange(table.finished, true)) return;
  for (const auto& [key, inner] : table.opened) report_strays(*inner);
  std::map<std::string_view, const toml::node*> seen;
  for (const toml::table* layer : table.layers) {
    for (const auto& [key, node] : *layer) {
      const std::string name = dotted(table.path, key.str());
      const auto [first, fresh] = seen.emplace(key.str(), &node);
      // Top-level tables may be spread over files; nothing else may.
      if (!fresh && (table.parent != nullptr || !(node.is_table() || node.is_array_of_tables()))) {
        const auto& other = first->second->source();
        table.files.report(key.source(),
                           fmt::format("{}: already set at {}:{}", name, *other.path, other.begin.line));
      }
      if (table.skipped || table.asked.contains(key.str())) continue;
      const auto guess = nearest(key.str(), {table.asked.begin(), table.asked.end()});
      table.files.report(key.source(), name + ": unknown key" +
                                           (guess ? fmt::format("; did you mean \"{}\"?", *guess) : ""));
      note_mistake(table, guess && resembles(key.str(), *guess) ? *guess : "", true);
    }
  }
}

std::unique_ptr<Files> no_files(const std::filesystem::path& main, Secrets secrets) {
  auto files = std::make_unique<Files>(Files{.secrets = secrets, .main = main});
  files->tables.push_back({.files = *files});
  return files;
}

}  // namespace

std::string version_of(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_NOCHECK, nullptr, &found);
  std::string version;
  for (const char* file : std::span(found.gl_pathv, found.gl_pathc)) {
    struct stat status {};
    stat(file, &status);
    version += fmt::format("{} {} {}.{}\n", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                           status.st_ctim.tv_nsec);
  }
  globfree(&found);
  return version;
}

std::vector<Mistake> Section::mistakes() const {
  report_strays(*table_);
  return table_->mistakes;
}

void Files::report(const toml::source_region& where, std::string problem) {
  problems.emplace(where.path ? *where.path : main.string(), where.begin.line, std::move(problem));
}

const toml::node* Table::find(std::string_view key) {
  asked.emplace(key);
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

Table& Table::open(std::string_view key, std::vector<const toml::table*> its_layers) {
  auto& table = opened[std::string(key)];
  if (table == nullptr) {
    table = &files.tables.emplace_back(Table{.files = files,
                                             .parent = this,
                                             .name = std::string(key),
                                             .path = dotted(path, key),
                                             .layers = std::move(its_layers)});
  }
  return *table;
}

Document::Document(const std::filesystem::path& file, Secrets secrets) : files_(no_files(file, secrets)) {
  load(*files_, file);
  load_includes(*files_);
}

Document::Document(std::string_view text, const std::filesystem::path& name, Secrets secrets)
    : files_(no_files(name, secrets)) {
  parse(*files_, text, name);
}

Document::~Document() = default;

Section Document::root() const { return Section(files_->tables.front()); }

std::vector<std::string> Document::finish() const {
  report_strays(files_->tables.front());
  std::vector<std::string> lines;
  // Lines that could not be read cause other problems, which would only mislead.
  for (const auto& [file, line, problem] :
       files_->unreadable.empty() ? files_->problems : files_->unreadable) {
    lines.push_back(printable(line > 0 ? fmt::format("{}:{}: {}", file, line, problem)
                                       : fmt::format("{}: {}", file, problem)));
  }
  return lines;
}

const Inputs& Document::inputs() const { return files_->inputs; }

Invalid::Invalid(const std::vector<std::string>& problems)
    : runtime_error(fmt::to_string(fmt::join(problems, "\n"))) {}

}  // namespace barkonce::config
