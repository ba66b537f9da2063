#pragma once

#include <algorithm>
#include <boost/pfr/core.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

// Values that are kept by the hundred thousand and seldom read. They never leave the process.
namespace barkonce {

// Bytes, compressed against earlier ones of the same kind. Copies share them, also between threads.
class Compressed {
 public:
  Compressed() = default;
  Compressed(std::string_view bytes, std::string_view kind);
  std::string bytes() const;
  bool empty() const { return !block_; }

 private:
  struct Block;
  friend void intrusive_ptr_add_ref(const Block* block);
  friend void intrusive_ptr_release(const Block* block);

  boost::intrusive_ptr<const Block> block_;
};

namespace packing {

// Counting first is quicker than growing a string piece by piece.
struct Counter {
  std::size_t size = 0;
  void append(const char* /*bytes*/, std::size_t count) { size += count; }
};
struct Writer {
  char* next;
  void append(const char* bytes, std::size_t count) { next = std::copy_n(bytes, count, next); }
};

template <class T>
void write(auto& bytes, const T& value) {
  if constexpr (requires { value.has_value(); }) {
    write(bytes, value.has_value());
    if (value) write(bytes, *value);
  } else if constexpr (requires { value.use_count(); }) {
    write(bytes, *value);
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    write(bytes, static_cast<std::uint32_t>(value.size()));
    bytes.append(value.data(), value.size());
  } else if constexpr (requires { value.size(); }) {
    write(bytes, static_cast<std::uint32_t>(value.size()));
    for (const auto& element : value) write(bytes, element);
  } else if constexpr (requires { value.second; }) {
    write(bytes, value.first);
    write(bytes, value.second);
  } else {
    boost::pfr::for_each_field(value, [&](const auto& member) { write(bytes, member); });
  }
}

template <class T>
void read(const char*& bytes, T& value) {
  const auto next = [&](auto small) {
    read(bytes, small);
    return small;
  };
  if constexpr (requires { value.has_value(); }) {
    if (next(false)) read(bytes, value.emplace());
  } else if constexpr (requires { value.use_count(); }) {
    auto made = std::make_shared<std::remove_const_t<typename T::element_type>>();
    read(bytes, *made);
    value = std::move(made);
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    std::memcpy(&value, bytes, sizeof value);
    bytes += sizeof value;
  } else if constexpr (std::is_same_v<T, std::string>) {
    const auto size = next(std::uint32_t{});
    value.assign(bytes, size);
    bytes += size;
  } else if constexpr (requires { value.size(); }) {
    value.resize(next(std::uint32_t{}));
    for (auto& element : value) read(bytes, element);
  } else if constexpr (requires { value.second; }) {
    read(bytes, value.first);
    read(bytes, value.second);
  } else {
    boost::pfr::for_each_field(value, [&](auto& member) { read(bytes, member); });
  }
}

}  // namespace packing

// A struct of numbers, strings, optionals, pairs, vectors and shared pointers that are set, in a fraction of
// its size. Values of one `kind` should be alike.
template <class T>
class Packed {
 public:
  Packed() = default;
  Packed(const T& value, std::string_view kind) {
    packing::Counter counter;
    packing::write(counter, value);
    std::string bytes(counter.size, '\0');
    packing::Writer writer{bytes.data()};
    packing::write(writer, value);
    compressed_ = {bytes, kind};
  }

  bool empty() const { return compressed_.empty(); }  // It was given no value, and unpacks to the default.
  T unpacked() const {
    T value{};
    const std::string bytes = compressed_.bytes();
    if (const char* next = bytes.data(); !bytes.empty()) packing::read(next, value);
    return value;
  }

 private:
  Compressed compressed_;
};

}  // namespace barkonce
