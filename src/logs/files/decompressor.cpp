#include "decompressor.hpp"

#include <archive.h>
#include <endian.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "barkonce/system/lazy.hpp"

namespace barkonce::logs {
namespace {

constexpr const char* libarchive = "libarchive.so.13";
BARKONCE_LAZY(libarchive, archive_filter_count);
BARKONCE_LAZY(libarchive, archive_format);
BARKONCE_LAZY(libarchive, archive_read_data);
BARKONCE_LAZY(libarchive, archive_read_free);
BARKONCE_LAZY(libarchive, archive_read_new);
BARKONCE_LAZY(libarchive, archive_read_next_header);
BARKONCE_LAZY(libarchive, archive_read_open);
BARKONCE_LAZY(libarchive, archive_read_support_filter_by_code);
BARKONCE_LAZY(libarchive, archive_read_support_format_empty);
BARKONCE_LAZY(libarchive, archive_read_support_format_raw);
BARKONCE_LAZY(libarchive, archive_read_support_format_zip_streamable);

}  // namespace

bool has_compression_magic(std::string_view first_bytes) {
  using namespace std::string_view_literals;
  // gzip, compress, xz, zstd, pzstd, lz4, old lz4, lzip, lzma and zip.
  constexpr std::array marks{"\x1F\x8B"sv, "\x1F\x9D"sv,    "\3757zXZ"sv,   "\x28\xB5\x2F\xFD"sv,
                             "P*M\x18"sv,  "\x04\"M\x18"sv, "\x02!L\x18"sv, "LZIP\x01"sv,
                             "]\0\0"sv,    "PK\x03\x04"sv};
  const bool bzip2 = first_bytes.starts_with("BZh") && first_bytes.size() > 4 &&
                     (first_bytes.substr(4).starts_with("1AY&SY") || first_bytes[4] == '\x17');
  return bzip2 || std::ranges::any_of(marks, [&](auto mark) { return first_bytes.starts_with(mark); });
}

void GzipCheck::add_input(std::string_view bytes) {
  constexpr std::string_view header = "\x1F\x8B\x08";
  if (last_.empty()) gzip_ = bytes.starts_with(header);
  last_ += bytes;
  multi_member_ |= gzip_ && last_.find(header, 1) != std::string::npos;
  last_.erase(0, last_.size() - std::min<std::size_t>(last_.size(), 8));
}

void GzipCheck::add_output(std::string_view bytes) {
  if (gzip_) checksum_ = crc32(checksum_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  size_ += bytes.size();
}

bool GzipCheck::failed() const {
  std::array<std::uint32_t, 2> trailer{};
  if (!gzip_ || last_.size() < sizeof trailer) return false;
  std::memcpy(trailer.data(), last_.data(), sizeof trailer);
  return !multi_member_ && (le32toh(trailer[0]) != checksum_ || le32toh(trailer[1]) != size_);
}

Decompressor::Decompressor(Feed feed)
    : feed_(std::move(feed)), input_(32 << 10), archive_(archive_read_new(), archive_read_free) {
  if (!archive_) throw std::bad_alloc();
  // For the filters that are left out, the library would start other programs.
  for (const int filter :
       {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_COMPRESS, ARCHIVE_FILTER_LZMA,
        ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_LZIP, ARCHIVE_FILTER_LZ4, ARCHIVE_FILTER_ZSTD}) {
    archive_read_support_filter_by_code(archive_.get(), filter);
  }
  archive_read_support_format_zip_streamable(archive_.get());
  archive_read_support_format_raw(archive_.get());
  archive_read_support_format_empty(archive_.get());
  ended_ = damaged_ = archive_read_open(archive_.get(), this, nullptr, refill, nullptr) < ARCHIVE_WARN;
  if (!ended_) next_file();
  if (!ended_ && archive_filter_count(archive_.get()) == 1 &&
      archive_format(archive_.get()) == ARCHIVE_FORMAT_RAW) {
    ended_ = damaged_ = true;
  }
}

ssize_t Decompressor::refill(archive*, void* self, const void** bytes) {
  auto& decompressor = *static_cast<Decompressor*>(self);
  *bytes = decompressor.input_.data();
  try {
    const auto count = decompressor.feed_(decompressor.input_.data(), decompressor.input_.size());
    decompressor.gzip_.add_input({decompressor.input_.data(), count});
    return static_cast<ssize_t>(count);
  } catch (...) {
    decompressor.failure_ = std::current_exception();  // It must not pass through the library's C code.
    return ARCHIVE_FATAL;
  }
}

void Decompressor::next_file() {
  archive_entry* entry = nullptr;
  const int result = archive_read_next_header(archive_.get(), &entry);
  damaged_ = result < ARCHIVE_WARN;
  ended_ = damaged_ || result == ARCHIVE_EOF;
}

std::size_t Decompressor::read(char* into, std::size_t size) {
  std::size_t count = 0;
  while (count < size && !ended_) {
    const auto got = archive_read_data(archive_.get(), into + count, size - count);
    if (got < 0) ended_ = damaged_ = true;
    if (got == 0) next_file();
    count += std::max<ssize_t>(got, 0);
  }
  if (failure_) std::rethrow_exception(failure_);
  gzip_.add_output({into, count});
  // If the file was compressed twice, the output is not what the gzip trailer describes.
  damaged_ |= ended_ && archive_filter_count(archive_.get()) == 2 && gzip_.failed();
  return count;
}

}  // namespace barkonce::logs
