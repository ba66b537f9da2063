#include "barkonce/config/document.hpp"

#include <fmt/format.h>
#include <glob.h>
#include <sys/stat.h>

#include <cstring>
#include <span>

#include "barkonce/model/text.hpp"
#include "barkonce/system/read_file.hpp"
#include "syntax.hpp"
#include "table.hpp"

namespace barkonce::config {
namespace {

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

std::unique_ptr<Files> make_files(const std::filesystem::path& main, Secrets secrets) {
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

Document::Document(const std::filesystem::path& file, Secrets secrets) : files_(make_files(file, secrets)) {
  load(*files_, file);
  load_includes(*files_);
}

Document::Document(std::string_view text, const std::filesystem::path& name, Secrets secrets)
    : files_(make_files(name, secrets)) {
  parse(*files_, text, name);
}

Document::~Document() = default;

Section Document::root() const { return Section(files_->tables.front()); }

std::vector<std::string> Document::finish() const {
  files_->tables.front().report_unknown_keys();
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
