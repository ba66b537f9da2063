// Characters, words and sets of words. All tables are built at compile time, to keep start-up fast.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace barkonce::secrets {

constexpr auto npos = std::string_view::npos;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char c) { return is_lower(c) || is_upper(c); }
constexpr bool is_alnum(char c) { return is_letter(c) || is_digit(c); }
constexpr bool is_blank(char c) { return static_cast<unsigned char>(c) <= ' '; }
constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr char to_lower(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool is_hex(char c) { return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'f'); }

// The first byte of a character of three bytes or more: Chinese, say, or a typographic mark.
constexpr bool is_wide(char c) { return static_cast<unsigned char>(c) >= 0xE0; }

constexpr bool is_one_of(char c, std::string_view set) {
  return std::ranges::any_of(set, [c](char member) { return member == c; });
}

// These return tests of one byte, for `Scan::skip`.
constexpr auto alnum_or(std::string_view set) {
  return [set](char c) { return is_alnum(c) || is_one_of(c, set); };
}
constexpr auto anything_but(std::string_view set) {
  return [set](char c) { return !is_one_of(c, set); };
}

// A test of one byte, as a table. The loops that read every byte of a text use these.
class ByteSet {
 public:
  consteval explicit ByteSet(bool (*test)(char)) {
    for (int byte = 0; byte < 256; ++byte) members_[byte] = test(static_cast<char>(byte));
  }
  bool operator()(char c) const { return members_[static_cast<unsigned char>(c)]; }

 private:
  std::array<bool, 256> members_{};
};

// In these, `lowercase` must be in lower case, and `text` may be in either.
constexpr bool same_word(std::string_view text, std::string_view lowercase) {
  return std::ranges::equal(text, lowercase, {}, to_lower);
}
constexpr bool ends_in(std::string_view text, std::string_view lowercase) {
  return text.size() >= lowercase.size() && same_word(text.substr(text.size() - lowercase.size()), lowercase);
}

using Words = std::initializer_list<std::string_view>;
inline bool ends_in_any(std::string_view text, Words endings) {
  return std::ranges::any_of(endings, [text](auto ending) { return ends_in(text, ending); });
}
inline bool contains_any(std::string_view text, Words parts) {
  return std::ranges::any_of(parts, [text](auto part) { return text.find(part) != npos; });
}

// A hash table of lower-case words, which are given with a space after each. Look-ups ignore case.
template <std::size_t size>
class WordSet {
 public:
  consteval WordSet(const char (&words)[size]) : words_(words, size - 1) {
    for (std::size_t at = 0, end = 0; at < words_.size(); at = end + 1) {
      for (end = at; words[end] != ' ';) ++end;
      auto slot = slot_of(words_.substr(at, end - at));
      while (slots_[slot].length != 0) slot = (slot + 1) % size;
      slots_[slot] = {static_cast<std::uint16_t>(at), static_cast<std::uint16_t>(end - at)};
    }
  }

  bool has(std::string_view word) const {
    if (word.empty()) return false;
    for (auto slot = slot_of(word); slots_[slot].length != 0; slot = (slot + 1) % size) {
      if (same_word(word, {words_.data() + slots_[slot].at, slots_[slot].length})) return true;
    }
    return false;
  }

  constexpr std::string_view words() const { return words_; }

 private:
  static constexpr std::size_t slot_of(std::string_view word) {
    const auto byte = [](char c) { return static_cast<unsigned char>(c) | 0x20U; };
    return (byte(word.front()) * 7919 + byte(word[word.size() / 2]) * 613 + byte(word.back()) * 31 +
            word.size()) %
           size;
  }

  struct Slot {
    std::uint16_t at = 0;
    std::uint16_t length = 0;
  };
  std::string_view words_;
  std::array<Slot, size> slots_{};
};

// Removes and returns the first run of letters or digits: `APIKey_v2` is `API`, `Key`, `v` and `2`.
inline std::string_view take_piece(std::string_view& text) {
  const auto lowercase = [&](std::size_t at) {
    return at < text.size() && (is_lower(text[at]) || !is_ascii(text[at]));
  };
  while (!text.empty() && !is_alnum(text.front()) && is_ascii(text.front())) text.remove_prefix(1);
  std::size_t end = 0;
  while (end < text.size() && is_digit(text[end])) ++end;
  if (end == 0) {
    while (end < text.size() && is_upper(text[end])) ++end;
    if (end > 1 && lowercase(end)) {
      --end;
    } else {
      while (lowercase(end)) ++end;
    }
  }
  const auto piece = text.substr(0, end);
  text.remove_prefix(end);
  return piece;
}

}  // namespace barkonce::secrets
