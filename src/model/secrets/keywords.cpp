// Secrets after words that do not name one.
#include "scan.hpp"

namespace barkonce::secrets {
namespace {

// `admin:X`, `root/X` and `'root', 'X'`.
void find_after_superuser(Scan& scan, const Word& user) {
  const auto mark = user.end + scan.quote_at(user.end).size();
  if (scan[user.begin - 1] == '/' || !is_one_of(scan[mark], mark > user.end ? "," : ":/")) return;
  const auto value = scan.value_at(mark > user.end ? scan.skip_any(mark + 1, " ") : mark + 1);
  if (scan.of(value).find_first_of("/.@") == npos) scan.mask_if(value, Shape::mixed);
}

// The value at this index of a list, whose values are separated by `marks`.
std::optional<Value> listed_value(const Scan& scan, std::size_t at, int index, std::string_view marks) {
  for (; index > 0; --index) {
    const auto value = scan.value_at(at);
    const auto end = value.past_quote();
    at = scan.skip_any(end, marks);
    if (at == end) return std::nullopt;
  }
  return scan.value_at(at);
}

// `login('user', 'X')` and `connect('host', 'user', 'X')`, as a stack trace quotes them.
void find_in_call(Scan& scan, const Word& function) {
  const auto callee = scan.text.substr(0, function.end);
  const bool login = ends_in_any(callee, {"login", "authenticate"});
  if (!login && !ends_in_any(callee, {"connect", "getconnection", "pdo", "pdo->__construct"})) return;
  const auto value = listed_value(scan, function.end + 1, login ? 1 : 2, ", ");
  if (value && !value->quote.empty()) scan.mask_if(*value, login ? Shape::compound : Shape::mixed);
}

// A line of `.netrc`: `machine HOST login USER password X`.
void find_in_netrc(Scan& scan, std::size_t at) {
  const auto has = [&](int index, std::string_view keyword) {
    const auto value = listed_value(scan, at, index, " ");
    return value && scan.of(*value) == keyword;
  };
  const auto password = has(1, "login") && has(3, "password") ? listed_value(scan, at, 4, " ") : std::nullopt;
  if (password) scan.mask_if(*password, Shape::term);
}

// A line of `.pgpass`: `HOST:5432:DATABASE:USER:X`.
void find_in_pgpass(Scan& scan, std::size_t at) {
  for (int field = 0; field < 2 && scan[at] == ':'; ++field) at = scan.skip(at + 1, alnum_or("_-*"));
  if (scan[at] == ':') scan.mask_if(scan.value_at(at + 1), Shape::mixed);
}

// IMAP's `A001 LOGIN USER X`.
void find_in_imap_login(Scan& scan, const Word& command) {
  const auto tag = command.before;
  if (tag.empty() || !is_letter(tag.front()) || !is_digit(tag.back())) return;
  if (shape_of(scan.of(scan.value_at(command.end + 1))) == Shape::ordinary) return;
  if (const auto password = listed_value(scan, command.end + 1, 1, " "))
    scan.mask_if(*password, Shape::mixed);
}

}  // namespace

// A wallet's phrase is twelve or more words of three to eight letters. A sentence is seldom so regular.
void find_recovery_phrase(Scan& scan, const Word& name) {
  if (!ends_in_any(name.text, {"mnemonic", "phrase", "seed"})) return;
  const auto begin = scan.skip_any(name.end, " :=(\\\"'");
  auto end = begin;
  int words = 0;
  for (auto at = begin; words == 0 || scan[end] == ' '; at = end + 1, ++words) {
    const auto length = scan.skip(at, is_lower) - at;
    if (length < 3 || length > 8) break;
    end = at + length;
  }
  if (words >= 12) scan.mask({begin, end});
}

// `Basic X` outside a header, and SQL's `IDENTIFIED BY X`.
void find_after_keyword(Scan& scan, const Word& word) {
  if (word.text == "root" || word.text == "admin") return find_after_superuser(scan, word);
  if (scan[word.end] == '(') return find_in_call(scan, word);
  if (word.text == "5432" && scan[word.begin - 1] == ':') return find_in_pgpass(scan, word.end);
  if (scan[word.end] != ' ') return;
  if (word.text == "machine") return find_in_netrc(scan, word.end + 1);
  if (word.text == "LOGIN") return find_in_imap_login(scan, word);
  if (same_word(word.text, "basic")) {
    const auto value = scan.value_at(word.end + 1);
    if (std::ranges::any_of(scan.of(value), is_upper)) scan.mask_if(value, Shape::mixed);
  } else if (same_word(word.text, "identified")) {
    auto at = word.end + 1;
    if (same_word(scan.letters_at(at), "with")) at = scan.skip(at + 5, anything_but(" ")) + 1;
    if (!same_word(scan.letters_at(at), "by") || scan[at + 2] != ' ') return;
    const auto value = scan.value_at(at + 3);
    scan.mask_if(value, word.text.front() == 'I' && is_upper(word.text.back()) ? Shape::term
                        : value.quote.empty() ? (scan[value.end] == ';' ? Shape::mixed : Shape::random)
                                              : Shape::word);
  }
}

}  // namespace barkonce::secrets
