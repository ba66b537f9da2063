#pragma once

#include <map>
#include <stdexcept>

#include "barkonce/config/section.hpp"

namespace barkonce::config {

// Every problem of a configuration, one `FILE:LINE: ...` to a line.
struct Invalid : std::runtime_error {
  using std::runtime_error::runtime_error;
  explicit Invalid(const std::vector<std::string>& problems);
};

enum class Secrets {
  required,
  optional,  // An unset variable, or a file that this process may not read, is not an error.
  ignored,   // Like `optional`, and a missing file is not an error either.
};

// The files that a configuration was read from, by path or glob, each with its `version_of` at that time.
using Inputs = std::map<std::string, std::string>;
std::string version_of(const std::string& pattern);  // It changes when a matching file does.

struct Files;

// A TOML file and the files that it includes, as far as they can be read.
class Document {
 public:
  Document(const std::filesystem::path& file, Secrets secrets);
  Document(std::string_view text, const std::filesystem::path& name, Secrets secrets);
  ~Document();

  Section root() const;

  // Call it last. Returns every bad line, bad value and unknown key, as `FILE:LINE: ...`.
  [[nodiscard]] std::vector<std::string> finish() const;
  const Inputs& inputs() const;

 private:
  std::unique_ptr<Files> files_;
};

}  // namespace barkonce::config
