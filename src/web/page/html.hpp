#pragma once

#include <fmt/format.h>

#include <string>

namespace barkonce::web {

// Markup. Only `html` makes it, from a literal, so outside text is always escaped.
class Html {
 public:
  Html() = default;
  Html& operator+=(const Html& more) {
    text_ += more.text_;
    return *this;
  }
  bool empty() const { return text_.empty(); }
  const std::string& text() const { return text_; }

 private:
  template <std::size_t size, class... Values>
  friend Html html(const char (&pattern)[size], const Values&... values);

  static std::string escaped(std::string_view text);
  static std::string fill(std::string_view pattern, std::initializer_list<std::string> values);
  template <class Value>
  static std::string piece(const Value& value) {
    if constexpr (std::is_same_v<Value, Html>) {
      return value.text_;
    } else {
      return escaped(fmt::to_string(value));
    }
  }

  std::string text_;
};

// Puts a value in place of each `{}`, escaped for an element or a quoted attribute unless it is Html.
template <std::size_t size, class... Values>
Html html(const char (&pattern)[size], const Values&... values) {
  Html result;
  result.text_ = Html::fill(pattern, {Html::piece(values)...});
  return result;
}

}  // namespace barkonce::web
