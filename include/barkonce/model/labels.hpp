#pragma once

#include <boost/iterator/iterator_facade.hpp>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace barkonce {

using Label = std::pair<std::string_view, std::string_view>;  // A name and its value.

// Labels with unique names, sorted by name. They share one string, as in Prometheus. A view of a name or
// value is valid until the next `add`.
class Labels {
 public:
  class Iterator : public boost::iterator_facade<Iterator, Label, std::forward_iterator_tag, Label> {
   public:
    explicit Iterator(const char* position = nullptr) : position_(position) {}

   private:
    friend boost::iterator_core_access;
    friend Labels;
    Label dereference() const;
    void increment() { position_ = dereference().second.end() + 1; }
    bool equal(const Iterator& other) const { return position_ == other.position_; }

    const char* position_;
  };

  Labels() = default;
  Labels(std::initializer_list<Label> labels) { add_all(labels); }

  // Does nothing if the name is there already. The byte 0xFF is replaced, as in any invalid UTF-8.
  void add(std::string_view name, std::string_view value);
  void add_all(const auto& labels) {
    for (const auto& [name, value] : labels) add(name, value);
    text_.shrink_to_fit();
  }

  std::string_view get(std::string_view name) const;  // Empty if the name is not there.
  Iterator begin() const { return Iterator(text_.data()); }
  Iterator end() const { return Iterator(text_.data() + text_.size()); }
  bool empty() const { return text_.empty(); }
  bool operator==(const Labels&) const = default;

 private:
  std::string text_;  // Each name and each value ends in the byte 0xFF, which UTF-8 never has.
};

}  // namespace barkonce
