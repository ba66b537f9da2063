#include "barkonce/model/packed.hpp"

#include <lz4.h>

#include <atomic>
#include <unordered_map>

namespace barkonce {
namespace {

constexpr std::size_t most_kinds = 4096;
constexpr unsigned most_uses = 200;

// Empty if it does not shrink to half.
std::string halved(std::string_view bytes, std::string_view model) {
  thread_local const std::unique_ptr<LZ4_stream_t, int (*)(LZ4_stream_t*)> stream(LZ4_createStream(),
                                                                                  LZ4_freeStream);
  std::string shrunk(bytes.size() / 2, '\0');
  LZ4_loadDict(stream.get(), model.data(), static_cast<int>(model.size()));
  shrunk.resize(LZ4_compress_fast_continue(stream.get(), bytes.data(), shrunk.data(),
                                           static_cast<int>(bytes.size()), static_cast<int>(shrunk.size()),
                                           1));
  return shrunk;
}

}  // namespace

// The header of one allocation; the bytes follow it. Without a model they are as they came.
struct Compressed::Block {
  boost::intrusive_ptr<const Block> model;
  int size = 0;
  int whole_size = 0;
  mutable std::atomic<int> owners = 0;

  char* data() const { return reinterpret_cast<char*>(&owners + 1); }
  std::string_view stored() const { return {data(), static_cast<std::size_t>(size)}; }

  static const Block* make(const Block* model, std::string_view bytes, std::size_t whole_size) {
    const auto* block = new (::operator new(sizeof(Block) + bytes.size()))
        Block{model, static_cast<int>(bytes.size()), static_cast<int>(whole_size)};
    bytes.copy(block->data(), bytes.size());
    return block;
  }
};

void intrusive_ptr_add_ref(const Compressed::Block* block) { ++block->owners; }

void intrusive_ptr_release(const Compressed::Block* block) {
  if (--block->owners > 0) return;
  block->~Block();
  ::operator delete(const_cast<Compressed::Block*>(block));
}

Compressed::Compressed(std::string_view bytes, std::string_view kind) {
  struct Kind {
    boost::intrusive_ptr<const Block> model;
    unsigned uses = 0;
  };
  thread_local std::unordered_map<std::size_t, Kind> kinds;
  if (kinds.size() > most_kinds) kinds.clear();
  auto& [model, uses] = kinds[std::hash<std::string_view>{}(kind)];
  if (model && bytes == model->stored()) {
    block_ = model;
    return;
  }
  // What is unlike the model becomes the model for what follows, and so does one now and then, as they drift.
  const std::string shrunk = model && ++uses % most_uses != 0 ? halved(bytes, model->stored()) : "";
  block_ = shrunk.empty() ? model = Block::make(nullptr, bytes, bytes.size())
                          : Block::make(model.get(), shrunk, bytes.size());
}

std::string Compressed::bytes() const {
  if (!block_) return {};
  if (!block_->model) return std::string(block_->stored());
  std::string whole(block_->whole_size, '\0');
  LZ4_decompress_safe_usingDict(block_->data(), whole.data(), block_->size, block_->whole_size,
                                block_->model->data(), block_->model->size);
  return whole;
}

}  // namespace barkonce
