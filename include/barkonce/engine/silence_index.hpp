#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <set>

#include "barkonce/engine/silence.hpp"

namespace barkonce {

// Silences, indexed by the literal text that they need in an alert. A search looks only at those whose
// literals the alert has, however many others there are.
class SilenceIndex {
 public:
  SilenceIndex() = default;
  SilenceIndex(SilenceIndex&&) = default;  // A copy would point into the original.
  SilenceIndex& operator=(SilenceIndex&&) = default;

  void set(const Silence& silence);                // Adds it, or replaces the one with its id.
  std::vector<std::string> forget_ended(Time by);  // Returns their ids.
  void shift(Duration step);

  const std::map<std::string, Silence>& by_id() const { return by_id_; }
  const Silence* find(const std::string& id) const;
  // The silence that ends last, among those that cover an alert and are active `at` that time, if one is
  // given.
  const Silence* longest(const std::string& key, const Labels& labels, std::optional<Time> at) const;
  std::vector<const Silence*> covering(const std::string& key, const Labels& labels,
                                       Time at) const;  // By id.

 private:
  struct EndsLater {
    bool operator()(const Silence* one, const Silence* other) const {
      return std::tie(other->ends, one->id) < std::tie(one->ends, other->id);
    }
  };
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  // Each edge is a literal. A silence is at the end of every path that spells a way to satisfy it.
  struct Node {
    boost::unordered_flat_map<std::string, std::unique_ptr<Node>, TextHash, std::equal_to<>> edges;
    std::bitset<256> initials;                       // The bytes that its edges begin with,
    std::set<std::pair<char, std::size_t>> lengths;  // and for each of them, how long those edges are.
    std::set<const Silence*, EndsLater> silences;

    Node& along(const std::string& literal);
    void follow(std::string_view text, std::vector<const Node*>& reached) const;
    bool prune();  // True if nothing is left in it.
  };

  void remove_from_index(const Silence& silence);
  std::vector<const Node*> nodes_for(const std::string& key, const Labels& labels) const;

  std::map<std::string, Silence> by_id_;
  std::map<const Silence*, std::vector<Node*>> places_;
  std::unique_ptr<Node> root_ = std::make_unique<Node>();
};

}  // namespace barkonce
