#pragma once

#include <stdexcept>

#include "barkonce/config/section.hpp"

namespace barkonce::config {

// Every problem of a configuration, one `FILE:LINE: ...` to a line.
struct Invalid : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Secrets { required, optional };

struct Files;

// A TOML file and the files that it includes.
class Document {
 public:
  Document(const std::filesystem::path& file, Secrets secrets);  // Throws Invalid.
  Document(std::string_view text, const std::filesystem::path& name, Secrets secrets);
  ~Document();

  Section root() const;

  // Call when all is read: throws Invalid if a value was bad or a key was never asked about.
  void finish() const;

 private:
  std::unique_ptr<Files> files_;
};

}  // namespace barkonce::config
