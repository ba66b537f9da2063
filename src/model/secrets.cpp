#include "barkonce/model/secrets.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

// Hiding anything shorter would blot out ordinary words.
constexpr std::size_t shortest_secret = 6;

struct Remembered {
  std::mutex mutex;
  std::vector<std::string> secrets;  // Longest first, since one may hold another.
};

Remembered& remembered() {
  static auto* const all = new Remembered;  // Never destroyed: abandoned threads may still mask.
  return *all;
}

// The first group of each is kept, and the rest of the match is hidden.
const std::array<RE2, 5>& shapes() {
  static const auto* const all = new std::array<RE2, 5>{
      RE2(R"((://[^/\s:@]*:)[^/\s@]+\b)"
          R"((@))"),
      RE2(R"((?i)(\b(?:bearer|basic)\s+)[\w.~+/=-]{12,}())"),
      RE2(R"((?i)((?:password|passwd|secret|token|api[_-]?key|access[_-]?key)["']?\s*[=:]\s*["']?)[^\s"'&,;]{4,}())"),
      RE2(R"(\b(sk-|gh[pousr]_|xox[abprs]-|AKIA|AIza|whsec_|eyJ)[\w.+/=-]{16,}())"),
      RE2(R"((\d{6,}:)[\w-]{30,}())")};
  return *all;
}

}  // namespace

void remember_secret(std::string_view secret) {
  auto& [mutex, secrets] = remembered();
  const std::scoped_lock lock(mutex);
  if (secret.size() < shortest_secret || std::ranges::count(secrets, secret) > 0) return;
  secrets.emplace(
      std::ranges::find_if(secrets, [&](const auto& other) { return other.size() < secret.size(); }), secret);
}

bool sounds_secret(std::string_view name) {
  return std::ranges::any_of(
      std::array{"token", "key", "secret", "pass", "auth", "cookie", "signature"},
      [word = lower(name)](const char* part) { return word.find(part) != std::string::npos; });
}

std::string mask_secrets(std::string_view text) {
  std::string masked(text);
  {
    auto& [mutex, secrets] = remembered();
    const std::scoped_lock lock(mutex);
    for (const auto& secret : secrets) masked = replace_all(std::move(masked), secret, "***");
  }
  for (const RE2& shape : shapes()) RE2::GlobalReplace(&masked, shape, R"(\1***\2)");
  return masked;
}

std::string quotable(std::string_view bytes, std::size_t limit) {
  if (bytes.empty()) return {};
  // Masking comes before the final cut, which could leave half a secret that nothing recognises.
  constexpr std::size_t margin = 4096;
  return cut_bytes(trim(mask_secrets(printable(bytes.substr(0, limit + margin)))), limit);
}

}  // namespace barkonce
