#include "barkonce/model/packed.hpp"

#include <lz4.h>

#include <atomic>
#include <unordered_map>

namespace barkonce {

// The header of one allocation; the bytes follow it. Without a model they are as they came.
struct Compressed::Block {
  boost::intrusive_ptr<const Block> model;
  int size = 0;
  int whole_size = 0;
  mutable std::atomic<int> owners = 0;

  char* data() const { return reinterpret_cast<char*>(&owners + 1); }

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
  constexpr std::size_t most_kinds = 4096;
  thread_local std::unordered_map<std::size_t, boost::intrusive_ptr<const Block>> models;
  if (models.size() > most_kinds) models.clear();
  auto& model = models[std::hash<std::string_view>{}(kind)];
  if (model && bytes == std::string_view(model->data(), model->size)) {
    block_ = model;
    return;
  }

  std::string shrunk(bytes.size() / 2, '\0');
  int size = 0;
  if (model) {
    LZ4_stream_t stream;
    LZ4_initStream(&stream, sizeof stream);
    LZ4_loadDict(&stream, model->data(), model->size);
    size = LZ4_compress_fast_continue(&stream, bytes.data(), shrunk.data(), static_cast<int>(bytes.size()),
                                      static_cast<int>(shrunk.size()), 1);
    shrunk.resize(size);
  }
  // What does not shrink to half is unlike the model, and becomes the model for what follows.
  block_ = size > 0 ? Block::make(model.get(), shrunk, bytes.size())
                    : model = Block::make(nullptr, bytes, bytes.size());
}

std::string Compressed::bytes() const {
  if (!block_) return {};
  if (!block_->model) return {block_->data(), static_cast<std::size_t>(block_->size)};
  std::string whole(block_->whole_size, '\0');
  LZ4_decompress_safe_usingDict(block_->data(), whole.data(), block_->size, block_->whole_size,
                                block_->model->data(), block_->model->size);
  return whole;
}

}  // namespace barkonce
