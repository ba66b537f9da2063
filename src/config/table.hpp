#pragma once

#include <toml++/toml.h>

#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "barkonce/config/document.hpp"
#include "barkonce/system/read_file.hpp"

namespace barkonce::config {

// What a Section reads, and what has been asked of it.
struct Table {
  Files& files;
  Table* parent = nullptr;
  std::string name;
  std::string path;                        // Dotted, for messages.
  std::vector<const toml::table*> layers;  // One for each file that has this table.
  std::set<std::string, std::less<>> asked;
  std::map<std::string, Table*, std::less<>> opened;
  std::string values;  // All that was read, here and below.
  bool complete = true;
  bool skipped = false;
  bool finished = false;          // Its unknown keys have been reported.
  std::vector<Mistake> mistakes;  // Here and below.

  const toml::node* find(std::string_view key);  // Makes the key known.
  void record(std::string_view value);
  void error(std::string_view key, std::string_view problem);
  Table& open(std::string_view key, std::vector<const toml::table*> its_layers);
};

struct Files {
  Secrets secrets;
  std::filesystem::path main;
  std::deque<toml::table> parsed;
  std::deque<Table> tables;
  using Problems = std::set<std::tuple<std::string, unsigned, std::string>>;  // In order of file and line.
  Problems problems;
  Problems unreadable;  // Files that are missing, and lines that are not TOML.
  Inputs inputs;

  void report(const toml::source_region& where, std::string problem);
};

}  // namespace barkonce::config
