#pragma once

#include <optional>
#include <vector>

#include "names.hpp"
#include "shapes.hpp"
#include "words.hpp"

namespace barkonce::secrets {

struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

// A run of letters, digits, `_`, `-` and `.`.
struct Word : Span {
  std::string_view text;
  std::string_view before;  // The word before it, if only a space separates them.
};

struct Value : Span {
  std::string_view quote;  // Empty if it has none.
  bool cut = false;        // It may continue past `end`.

  std::size_t past_quote() const { return end + quote.size(); }
};

// No rule reads further than this from its start, unless it masks what it reads. So a scan is linear.
constexpr std::size_t lookahead = 200;

// A text, and the secrets found in it so far.
class Scan {
 public:
  explicit Scan(std::string_view text) : text(text) {}

  // A position outside the text, even one that has wrapped below zero, reads as NUL or as empty.
  char operator[](std::size_t at) const { return at < text.size() ? text[at] : '\0'; }
  std::string_view from(std::size_t at) const { return text.substr(std::min(at, text.size())); }
  std::string_view of(Span span) const { return from(span.begin).substr(0, span.end - span.begin); }

  template <class Test>
  std::size_t skip(std::size_t at, const Test& test, std::size_t most = lookahead) const {
    for (; at < text.size() && most > 0 && test(text[at]); --most) ++at;
    return at;
  }
  std::size_t skip_any(std::size_t at, std::string_view set, std::size_t most = lookahead) const {
    const auto in_set = [set](char c) { return is_one_of(c, set); };
    return skip(at, in_set, most);
  }
  std::string_view letters_at(std::size_t at) const { return of({at, skip(at, is_letter)}); }

  std::string_view quote_at(std::size_t at) const;  // A quotation mark, however it is escaped.
  std::size_t escape_at(std::size_t at) const;      // The length of `\n`, `\u0026`, `%26` or a colour code.
  Value value_at(std::size_t at) const;             // In quotes or up to the next field, cut at `lookahead`.

  void mask(Span span);
  bool mask_if(const Value& value, Shape least);  // Masks all of it, if its shape is `least` or above.
  std::size_t masked_until() const { return masked_until_; }

  const std::string_view text;
  std::vector<Span> found;

 private:
  bool ends_value(std::size_t at, bool encoded) const;
  std::size_t end_of(const Value& value, std::size_t most) const;

  std::size_t masked_until_ = 0;
};

// Each of these finds the secrets in one kind of context.
void find_key_blocks(Scan& scan);
void find_logins(Scan& scan);
void find_in_paths(Scan& scan);
void find_tokens(Scan& scan);
void find_after_name(Scan& scan, const Word& name);
void find_after_keyword(Scan& scan, const Word& word);
void find_recovery_phrase(Scan& scan, const Word& name);
void find_after_wide_name(Scan& scan, std::size_t at);

// Whether the word before says that this is no secret, as in `request id: X` or `SHA256:X`.
bool is_introduced_as_id(const Scan& scan, std::size_t begin);

struct Program;

// Follows a command line word by word, since a short flag means a password only to some programs.
class CommandLine {
 public:
  void read(Scan& scan, const Word& word);

 private:
  void read_flag(Scan& scan, const Word& word);

  const Program* program_ = nullptr;
  std::size_t until_ = 0;
};

std::vector<Span> find_secrets(std::string_view text);  // The spans are unordered and may overlap.

}  // namespace barkonce::secrets
