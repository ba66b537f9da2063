#include "literal_search.hpp"

#include <hs.h>
#include <re2/set.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "strings.hpp"

namespace barkonce::detect {
namespace {

// Vectorscan's own test passes a CPU that has only SSSE3, where it then dies of an illegal instruction.
bool cpu_runs_vectorscan() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return false;
#endif
  return hs_valid_platform() == HS_SUCCESS;
}

std::string_view line_around(std::string_view text, std::size_t at) {
  const auto* const before = static_cast<const char*>(memrchr(text.data(), '\n', at));
  const std::size_t start = before == nullptr ? 0 : before + 1 - text.data();
  return text.substr(start, text.find('\n', at) - start);
}

// Makes one pass over a block, with no work for each line.
class VectorSearch final : public LiteralSearch {
 public:
  explicit VectorSearch(const std::vector<Wanted>& wanted) {
    std::vector<unsigned> ids;
    std::vector<unsigned> flags;
    std::vector<const char*> texts;
    std::vector<std::size_t> sizes;
    for (const auto& [literal, text, exact] : wanted) {
      ids.push_back(literal);
      flags.push_back(exact ? 0 : HS_FLAG_CASELESS);
      texts.push_back(text.data());
      sizes.push_back(text.size());
    }
    hs_compile_error_t* error = nullptr;
    if (hs_compile_lit_multi(texts.data(), flags.data(), ids.data(), sizes.data(), ids.size(), HS_MODE_BLOCK,
                             nullptr, &database_, &error) == HS_SUCCESS) {
      hs_alloc_scratch(database_, &scratch_);
    } else {
      hs_free_compile_error(error);
    }
  }
  VectorSearch(const VectorSearch&) = delete;
  ~VectorSearch() override {
    hs_free_scratch(scratch_);
    hs_free_database(database_);
  }

  bool ready() const { return scratch_ != nullptr; }

  void find(std::string_view text, std::vector<Hit>& hits) override {
    struct Search {
      std::string_view text;
      std::vector<Hit>& hits;
      std::string_view line;
      std::size_t first = 0;  // The first hit on `line`.
    } search{text, hits, text.substr(0, 0)};
    const auto found = [](unsigned id, unsigned long long, unsigned long long end, unsigned, void* context) {
      auto& [text, hits, line, first] = *static_cast<Search*>(context);
      const int literal = static_cast<int>(id);
      if (text.data() + end > line.data() + line.size()) {
        line = line_around(text, end - 1);
        first = hits.size();
      }
      const auto same_line = std::span(hits).subspan(first);
      if (std::ranges::find(same_line, literal, &Hit::literal) == same_line.end())
        hits.push_back({line, literal});
      return 0;
    };
    hs_scan(database_, text.data(), text.size(), 0, scratch_, found, &search);
  }

 private:
  hs_database_t* database_ = nullptr;
  hs_scratch_t* scratch_ = nullptr;
};

// Searches line by line, on any CPU.
class PortableSearch final : public LiteralSearch {
 public:
  explicit PortableSearch(const std::vector<Wanted>& wanted) : set_(options(), RE2::UNANCHORED) {
    // RE2 shares the beginnings of strings only between neighbours.
    auto sorted = wanted;
    std::ranges::sort(sorted, {}, &Wanted::text);
    for (const Wanted& one : sorted) {
      literals_.push_back(one.literal);
      compiled_ &= set_.Add(one.text, nullptr) >= 0;
    }
    compiled_ = compiled_ && set_.Compile();
  }

  void find(std::string_view text, std::vector<Hit>& hits) override {
    std::vector<int> found;
    while (!text.empty()) {
      const auto line = take_until(text, '\n');
      // Asking whether any literal matches costs less than asking which.
      RE2::Set::ErrorInfo error{RE2::Set::kNotCompiled};
      if (compiled_ && set_.Match(line, nullptr, &error) && set_.Match(line, &found, &error)) {
        for (const int index : found) hits.push_back({line, literals_[index]});
      } else if (error.kind != RE2::Set::kNoError) {
        for (const int literal : literals_) hits.push_back({line, literal});
      }
    }
  }

 private:
  static RE2::Options options() {
    RE2::Options options(RE2::Latin1);
    options.set_literal(true);
    options.set_case_sensitive(false);
    options.set_log_errors(false);
    options.set_max_mem(64 << 20);
    return options;
  }

  RE2::Set set_;
  std::vector<int> literals_;  // By the set's own numbering.
  bool compiled_ = true;
};

}  // namespace

std::unique_ptr<LiteralSearch> LiteralSearch::make(const std::vector<Wanted>& wanted, Method method) {
  if (method == Method::fastest && cpu_runs_vectorscan()) {
    if (auto search = std::make_unique<VectorSearch>(wanted); search->ready()) return search;
  }
  return std::make_unique<PortableSearch>(wanted);
}

}  // namespace barkonce::detect
