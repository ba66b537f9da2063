#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "barkonce/model/exchange.hpp"
#include "barkonce/model/names.hpp"

namespace barkonce::config {

struct Table;

struct KeyError {
  std::string key;       // The section's own key that has the mistake in its value or its table.
  bool unknown = false;  // The key is unknown. Then `key` is the known key that it resembles, or empty.
};

// One table of a configuration. Reading a key makes it known. A key that is never read is reported as
// unknown, so read every key on every path through the code.
// Nothing throws. A bad value is recorded with its file and line and reads as absent, so that one pass
// finds every error. A Section must not outlive the loading of its file.
class Section {
 public:
  enum class Type { absent, text, number, flag, list, table, other };

  explicit Section(Table& table) : table_(&table) {}

  bool empty() const;
  const std::string& name() const;  // `phone` for [channel.phone].
  Type type(std::string_view key) const;
  bool has(std::string_view key) const { return type(key) != Type::absent; }
  void require(std::string_view key) const;  // Also satisfied by `KEY_file`.
  void error(std::string_view key, std::string_view problem) const;

  std::optional<std::string> text(std::string_view key) const;
  std::optional<bool> flag(std::string_view key) const;
  std::optional<double> number(std::string_view key) const;
  std::optional<std::int64_t> integer(std::string_view key, std::int64_t least = 0,
                                      std::int64_t most = std::numeric_limits<int>::max()) const;
  std::optional<Duration> duration(std::string_view key, Duration least = {}) const;
  std::vector<std::string> texts(std::string_view key) const;  // A list, or one string.
  std::vector<std::int64_t> integers(std::string_view key) const;
  Pairs pairs(std::string_view key) const;  // A table of strings, sorted by name.

  // One of `choices`, in any letter case; returns its index.
  std::optional<std::size_t> choice(std::string_view key, const std::vector<std::string>& choices) const;
  template <class Enum>
  std::optional<Enum> choice(std::string_view key) const {
    const auto all = spellings(Enum{});
    const auto index = choice(key, {all.begin(), all.end()});
    return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
  }

  // Relative paths start at the folder of the file that holds them; `~/` is the home folder.
  std::filesystem::path folder() const;
  std::string resolve(std::string_view path) const;
  std::optional<std::string> path(std::string_view key) const;
  std::vector<std::string> paths(std::string_view key) const;

  // An array runs as it is, a string through /bin/sh; either starts in `folder()`.
  std::optional<Command> command(std::string_view key) const;

  // These replace ${NAME} from the environment. An unset variable or a forbidden file is an error for
  // the commands that need secrets. For the others it only makes `complete()` false.
  std::optional<std::string> expanded(std::string_view key) const;  // A string or an integer.
  std::vector<std::string> expanded_texts(std::string_view key) const;
  std::optional<std::string> secret(std::string_view key) const;  // Also reads `KEY_file`. Masks the value.
  Pairs secret_pairs(std::string_view key) const;                 // Masks the values that may be secrets.
  bool complete() const;

  Section table(std::string_view key) const;                // Empty if absent.
  std::vector<Section> tables(std::string_view key) const;  // An array of tables.
  std::vector<Section> children() const;                    // Each [this.NAME], in the file's order.
  void skip_rest() const;                                   // Report none of its keys as unknown.

  std::vector<KeyError> errors() const;  // Call it once all its keys have been read.
  std::string fingerprint() const;       // Changes when any value read so far does.

 private:
  Table* table_;
};

}  // namespace barkonce::config
