#include "barkonce/logs/logrotate.hpp"

#include <re2/re2.h>

#include "barkonce/logs/source.hpp"
#include "barkonce/model/text.hpp"
#include "file.hpp"

namespace barkonce::logs {
namespace {

void add_olddirs(const std::string& path, int depth, std::set<std::string>& olddirs) {
  static const RE2 directive(R"(\s*(olddir|include)[\s=]+["']?(.*?)["']?\s*)", RE2::Latin1);
  const auto state = state_of(path);
  if (!state || depth > 4) return;
  if (S_ISDIR(state->mode)) {
    for (const auto& inner : expand(path + "/*")) add_olddirs(inner, depth + 1, olddirs);
  }
  std::string text;
  if (const auto file = S_ISREG(state->mode) ? File::open(path) : std::nullopt)
    text = file->bytes(0, std::min<std::uint64_t>(state->size, 1 << 20));
  for (const auto line : split(text, '\n')) {
    std::string word;
    std::string value;
    if (!RE2::FullMatch(line, directive, &word, &value)) continue;
    word == "olddir" ? void(olddirs.insert(value)) : add_olddirs(value, depth + 1, olddirs);
  }
}

}  // namespace

std::set<std::string> olddirs_in(const std::string& configuration) {
  std::set<std::string> olddirs;
  add_olddirs(configuration, 0, olddirs);
  return olddirs;
}

}  // namespace barkonce::logs
