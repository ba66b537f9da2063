#include "barkonce/model/secrets.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <list>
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

// The last group of each that took part is the secret.
constexpr std::array shape_patterns{
    R"(://[^/\s:@]*:([^/\s]+)@|\d{6,}:([\w-]{30,})|(?:hooks\.slack\.com/\w+|/api/webhooks|/bot/v2/hook)/([\w/-]{16,}))",
    R"((?i)(?:\bbearer|authorization\W{1,5}(?:basic|token|bot|api-?key))\s+([\w.~+/=-]{8,}))",
    R"(\b(?i:basic) (\w[a-z]*[A-Z\d][\w+/=]{6,})|\bcurl\b.*? (?:-u|--user)[ =]?["']?[^\s:]+:([^\s"']+))",
    R"((?i)\bcookie["']?: ?["']?([\w.-]+=[^\s;"']+(?:; ?[\w.-]+=[^\s;"']*)*))",
    R"((?i)(?:passw(?:or)?d|passphrase|\bpwd|[_.]pass|secret|token|(?:api|access|secret|private|auth)[ _-]?key|密码|密钥)"
    R"(|(?-i:[A-Z]_KEY)))"
    R"((?: provided)?\\?["']?\s*(?:=>?|:|：)\s*(?:\\"([^\\]+)\\"|"([^"]+)\x22|'([^']+)'|["']?([^\s"'&,;\\]+)))",
    R"((?i)(?:--(?:password|token|secret|api-key) |[?&](?:key|sig|signature|auth|x-amz-signature)=)([^\s"'&]+))",
    R"(\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|hf_|gsk_|xai-|xox[abprs]-|AKIA|AIza|whsec_|eyJ))"
    R"(([\w.+/=-]{16,}))"};

const std::list<RE2>& shapes() {
  static const auto* const all = new std::list<RE2>(shape_patterns.begin(), shape_patterns.end());
  return *all;
}

// Nearly all text has none, which one pass can tell.
bool has_any_shape(const std::string& text) {
  static const auto* const any = new RE2(fmt::format("(?:{})", fmt::join(shape_patterns, ")|(?:")));
  return RE2::PartialMatch(text, *any);
}

// In "/run/token: permission denied" the word is the cause, and no secret.
bool is_prose(std::string_view value) {
  constexpr std::string_view words =
      " a an the no not is was has must cannot can could please none null nil undefined empty missing "
      "required"
      " field invalid incorrect expired revoked unauthorized unknown unexpected unbound parameter permission"
      " access authentication authorization credentials connection failed failure error file open read get "
      "post"
      " dial status token yes true false environment variable ";
  value = value.substr(0, value.find_last_not_of(".:)") + 1);
  const bool a_mark = value.size() <= 1;  // As in "Unexpected token: }".
  return a_mark || value == "***" || words.find(' ' + lower(value) + ' ') != std::string_view::npos;
}

void hide(std::string& text, const RE2& shape) {
  std::array<re2::StringPiece, 5> groups;
  const int count = shape.NumberOfCapturingGroups() + 1;
  std::string masked;
  std::size_t done = 0;
  while (shape.Match(text, done, text.size(), RE2::UNANCHORED, groups.data(), count)) {
    const std::string_view secret =
        *std::find_if(groups.rend() - count, groups.rend(), [](auto group) { return !group.empty(); });
    const std::size_t at = secret.data() - text.data();
    masked.append(text, done, at - done).append(is_prose(secret) ? secret : "***");
    done = at + secret.size();
  }
  if (done > 0) text = masked.append(text, done);
}

std::string masked_in_place(std::string masked) {
  {
    auto& [mutex, secrets] = remembered();
    const std::scoped_lock lock(mutex);
    for (const auto& secret : secrets) masked = replace_all(std::move(masked), secret, "***");
  }
  if (!has_any_shape(masked)) return masked;
  for (const RE2& shape : shapes()) hide(masked, shape);
  return masked;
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

std::string mask_secrets(std::string_view text) { return masked_in_place(std::string(text)); }

std::string quotable(std::string_view bytes, std::size_t limit) {
  if (bytes.empty()) return {};
  // Masking comes before the final cut, which could leave half a secret that nothing recognises.
  constexpr std::size_t margin = 4096;
  return cut_bytes(trim(masked_in_place(printable(bytes.substr(0, limit + margin)))), limit);
}

}  // namespace barkonce
