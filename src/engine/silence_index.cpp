#include "barkonce/engine/silence_index.hpp"

#include <algorithm>

#include "literals.hpp"

namespace barkonce {
namespace {

// Literals beyond these limits are not indexed, which only makes a silence a candidate more often.
constexpr std::size_t longest_literal = 256;
constexpr std::size_t longest_path = 64;
constexpr std::size_t most_paths = 128;

}  // namespace

SilenceIndex::Node& SilenceIndex::Node::along(const std::string& literal) {
  initials.set(static_cast<unsigned char>(literal.front()));
  lengths.emplace(literal.front(), literal.size());
  auto& next = edges[literal];
  if (!next) next = std::make_unique<Node>();
  return *next;
}

// Adds the end of each edge that is in the text, once.
void SilenceIndex::Node::follow(std::string_view text, std::vector<const Node*>& reached) const {
  if (edges.empty()) return;
  const auto known = std::ssize(reached);
  for (; !text.empty(); text.remove_prefix(1)) {
    if (!initials[static_cast<unsigned char>(text.front())]) continue;
    for (auto each = lengths.lower_bound({text.front(), 0});
         each != lengths.end() && each->first == text.front() && each->second <= text.size(); ++each) {
      if (const auto edge = edges.find(text.substr(0, each->second)); edge != edges.end())
        reached.push_back(edge->second.get());
    }
  }
  std::sort(reached.begin() + known, reached.end());
  reached.erase(std::unique(reached.begin() + known, reached.end()), reached.end());
}

bool SilenceIndex::Node::prune() {
  boost::unordered::erase_if(edges, [](const auto& edge) { return edge.second->prune(); });
  return edges.empty() && silences.empty();
}

void SilenceIndex::set(const Silence& silence) {
  Silence& kept = by_id_[silence.id];
  remove_from_index(kept);
  kept = silence;

  std::vector<Node*> nodes{root_.get()};
  auto needed = literals_of(kept);
  needed.resize(std::min(needed.size(), longest_path));
  for (const AnyOf& literals : needed) {
    if (nodes.size() * literals.size() > most_paths) break;
    for (Node* node : std::exchange(nodes, {})) {
      for (const auto& literal : literals) nodes.push_back(&node->along(literal.substr(0, longest_literal)));
    }
  }
  for (Node* node : nodes) node->silences.insert(&kept);
  places_[&kept] = std::move(nodes);
}

void SilenceIndex::remove_from_index(const Silence& silence) {
  if (const auto places = places_.extract(&silence)) {
    for (Node* node : places.mapped()) node->silences.erase(&silence);
  }
}

std::vector<std::string> SilenceIndex::forget_ended(Time by) {
  std::vector<std::string> ids;
  std::erase_if(by_id_, [&](const auto& entry) {
    if (entry.second.ends > by) return false;
    remove_from_index(entry.second);
    ids.push_back(entry.first);
    return true;
  });
  if (!ids.empty()) root_->prune();
  return ids;
}

// All move alike, so their order in the index holds.
void SilenceIndex::shift(Duration step) {
  for (auto& [id, silence] : by_id_) silence.shift(step);
}

const Silence* SilenceIndex::find(const std::string& id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : &found->second;
}

std::vector<const SilenceIndex::Node*> SilenceIndex::nodes_for(const std::string& key,
                                                               const Labels& labels) const {
  std::vector<const Node*> nodes{root_.get()};
  if (root_->edges.empty()) return nodes;
  const std::string text = searchable_text(key, labels);
  for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i]->follow(text, nodes);
  return nodes;
}

const Silence* SilenceIndex::longest(const std::string& key, const Labels& labels,
                                     std::optional<Time> at) const {
  const Silence* best = nullptr;
  for (const Node* node : nodes_for(key, labels)) {
    for (const Silence* silence : node->silences) {
      if ((at && silence->ends <= *at) || (best != nullptr && !EndsLater{}(silence, best))) break;
      if ((!at || silence->active(*at)) && silence->covers(key, labels)) best = silence;
    }
  }
  return best;
}

std::vector<const Silence*> SilenceIndex::covering(const std::string& key, const Labels& labels,
                                                   Time at) const {
  std::vector<const Silence*> found;
  for (const Node* node : nodes_for(key, labels)) {
    for (const Silence* silence : node->silences) {
      if (silence->ends <= at) break;
      if (silence->active(at) && silence->covers(key, labels)) found.push_back(silence);
    }
  }
  std::ranges::sort(found, {}, &Silence::id);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace barkonce
