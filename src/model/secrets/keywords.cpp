// Secrets after words that do not name one.
#include "scan.hpp"

namespace barkonce::secrets {
namespace {

// `admin:X`, `root/X` and `'root', 'X'`.
void find_after_superuser(Scan& scan, const Word& user) {
  const auto mark = user.end + scan.quote_at(user.end).size();
  if (scan[user.begin - 1] == '/' || !is_one_of(scan[mark], mark > user.end ? "," : ":/")) return;
  const auto value = scan.value_at(mark > user.end ? scan.skip_any(mark + 1, " ") : mark + 1);
  if (scan.of(value).find_first_of("/.@") == npos) scan.hide_if(value, Look::mixed);
}

}  // namespace

// `Basic X` outside a header, and SQL's `IDENTIFIED BY X`.
void find_after_keyword(Scan& scan, const Word& word) {
  if (word.text == "root" || word.text == "admin") return find_after_superuser(scan, word);
  if (scan[word.end] != ' ') return;
  if (same_word(word.text, "basic")) {
    const auto value = scan.value_at(word.end + 1);
    if (std::ranges::any_of(scan.of(value), is_upper)) scan.hide_if(value, Look::mixed);
  } else if (same_word(word.text, "identified")) {
    auto at = word.end + 1;
    if (same_word(scan.letters_at(at), "with")) at = scan.skip(at + 5, [](char c) { return c != ' '; }) + 1;
    if (!same_word(scan.letters_at(at), "by") || scan[at + 2] != ' ') return;
    const auto value = scan.value_at(at + 3);
    scan.hide_if(value, word.text.front() == 'I' && is_upper(word.text.back()) ? Look::term
                        : value.quote.empty() ? (scan[value.end] == ';' ? Look::mixed : Look::random)
                                              : Look::word);
  }
}

}  // namespace barkonce::secrets
