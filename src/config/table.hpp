#pragma once

#include <toml++/toml.h>

#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "barkonce/config/document.hpp"

namespace barkonce::config {

// The state behind a Section: one TOML table, merged from all files, and which of its keys have been read.
struct Table {
  Files& files;
  Table* parent = nullptr;
  std::string name;
  std::string path;                        // Dotted, for messages.
  std::vector<const toml::table*> layers;  // One for each file that has this table.
  std::set<std::string, std::less<>> known_keys;
  std::map<std::string, Table*, std::less<>> opened;
  std::string values;  // Every value that was read from this table and those below it.
  bool complete = true;
  bool skipped = false;
  bool finished = false;         // Its unknown keys have been reported.
  std::vector<KeyError> errors;  // In this table and those below it.

  const toml::node* find(std::string_view key);  // Makes the key known.
  void record(std::string_view value);
  void error(std::string_view key, std::string_view problem);
  Table& open(std::string_view key, std::vector<const toml::table*> child_layers);
  void report_unknown_keys();  // Also reports keys that are set twice, and covers the tables below.
};

// The state behind a Document.
struct Files {
  Secrets secrets;
  std::filesystem::path main;
  std::deque<toml::table> parsed;
  std::deque<Table> tables;
  using Problems = std::set<std::tuple<std::string, unsigned, std::string>>;  // In order of file and line.
  Problems problems;
  Problems unreadable;  // Files that are missing, and lines that are not TOML.
  Inputs inputs;

  void report(const toml::source_region& where, std::string problem) {
    problems.emplace(where.path ? *where.path : main.string(), where.begin.line, std::move(problem));
  }
};

}  // namespace barkonce::config
