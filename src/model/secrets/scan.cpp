#include "scan.hpp"

namespace barkonce::secrets {
namespace {

constexpr std::array<std::string_view, 12> encoded_quotes{
    "&quot;", "&#34;", "&#39;", "&#x27;", "%22", "%27", "\\u0022", "\\u0027", "\\x22", "“", "‘", "「"};

std::string_view closing_quote(std::string_view opening) {
  return opening == "“" ? "”" : opening == "‘" ? "’" : opening == "「" ? "」" : opening;
}

constexpr ByteSet is_name_byte([](char c) {
  return is_alnum(c) || is_one_of(c, "_-.") || !(is_ascii(c) || is_wide(c));
});

// Punctuation after a value belongs to the sentence, unless it closes a bracket of the value's own.
std::size_t length_without_punctuation(std::string_view value) {
  const auto last = value.find_last_not_of(".,;:)]}>");
  const auto length = last == npos ? 0 : last + 1;
  const bool closes =
      length < value.size() && is_one_of(value[length], ")]}>") && value.find_first_of("([{<") < length;
  return length + (closes ? 1 : 0);
}

}  // namespace

std::string_view Scan::quote_at(std::size_t at) const {
  const auto mark = skip_any(at, "\\", 15);
  if (is_one_of((*this)[mark], "\"'`")) return of({at, mark + 1});
  if (!is_one_of((*this)[at], "&%\\") && !is_wide((*this)[at])) return {};
  const auto* const encoded =
      std::ranges::find_if(encoded_quotes, [&](auto quote) { return from(at).starts_with(quote); });
  return encoded == encoded_quotes.end() ? std::string_view() : *encoded;
}

std::size_t Scan::escape_at(std::size_t at) const {
  const char next = (*this)[at + 1];
  if ((*this)[at] == '\x1b' && next == '[') return skip_any(at + 2, "0123456789;") + 1 - at;
  if ((*this)[at] == '%') return is_digit(next) && is_hex((*this)[at + 2]) ? 3 : 0;
  if ((*this)[at] != '\\') return 0;
  return is_one_of(next, "nrt") ? 2 : from(at + 1).starts_with("u00") ? 6 : 0;
}

// A password may hold `&`, `;` or `,`, so those end it only where another field follows.
bool Scan::ends_value(std::size_t at, bool encoded) const {
  const char c = text[at];
  if (is_alnum(c)) return false;
  if (is_blank(c) || is_wide(c)) return true;
  if (const auto quote = quote_at(at); !quote.empty()) return c != '\'' || !is_alnum((*this)[at + 1]);
  if (c == '\\') return escape_at(at) > 0;
  if (c == '%') return encoded && from(at).starts_with("%26");
  if (c == '<') return (*this)[at + 1] == '/' || from(at).starts_with("<br");
  if (!is_one_of(c, "&;,")) return false;
  if (from(at).starts_with("&amp;")) return true;
  const auto name_end = skip(at + 1, is_name_byte, 40);
  if (name_end == at + 1) return is_blank((*this)[name_end]);
  return is_one_of((*this)[name_end], "=:") && shape_of(of({at + 1, name_end})) < Shape::mixed;
}

std::size_t Scan::end_of(const Value& value, std::size_t most) const {
  const auto limit = value.begin + std::min(most, from(value.begin).size());
  auto at = value.begin;
  if (value.quote.empty()) {
    const bool encoded = (*this)[at - 3] == '%';
    while (at < limit && !ends_value(at, encoded)) ++at;
    return value.begin + length_without_punctuation(of({value.begin, at}));
  }
  const auto closing = closing_quote(value.quote);
  for (; at < limit && text[at] != '\n'; ++at) {
    if (from(at).starts_with(closing)) {
      if (closing != "'" || (*this)[at + 1] != '\'' || at == value.begin) break;
      ++at;  // SQL doubles a quote to escape it.
    } else if (text[at] == '\\') {
      ++at;
    }
  }
  return std::min(at, limit);
}

Value Scan::value_at(std::size_t at) const {
  Value value{{}, quote_at(at)};
  value.begin = at + value.quote.size();
  value.end = end_of(value, lookahead);
  value.cut = value.end - value.begin > lookahead / 2;
  return value;
}

void Scan::mask(Span span) {
  span.end = std::min(span.end, text.size());
  if (span.begin >= span.end || of(span) == "***") return;
  found.push_back(span);
  masked_until_ = std::max(masked_until_, span.end);
}

bool Scan::mask_if(const Value& value, Shape least) {
  if (shape_of(of(value)) < least) return false;
  mask({value.begin, value.cut ? end_of(value, npos) : value.end});
  return true;
}

std::vector<Span> find_secrets(std::string_view text) {
  Scan scan(text);
  CommandLine command;
  Word word;
  for (std::size_t at = 0; at < text.size(); at = std::max(at, scan.masked_until())) {
    if (is_wide(text[at])) {
      find_after_wide_name(scan, at);
      at = scan.skip(
          at + 1, [](char c) { return !is_ascii(c) && !is_wide(c); }, 2);
    } else if (!is_name_byte(text[at])) {
      at += text[at] == ' ' ? 1 : std::max<std::size_t>(1, scan.escape_at(at));
    } else {
      const Span span{at, scan.skip(at, is_name_byte, npos)};
      word = {span, scan.of(span), word.end + 1 == at && text[word.end] == ' ' ? word.text : ""};
      command.read(scan, word);
      find_after_name(scan, word);
      at = span.end;
    }
  }
  for (const auto find : {find_key_blocks, find_logins, find_in_paths, find_tokens}) find(scan);
  return std::move(scan.found);
}

}  // namespace barkonce::secrets
