#include "unpacker.hpp"

#include <archive.h>

#include <algorithm>
#include <array>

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

bool begins_packed(std::string_view first_bytes) {
  using namespace std::string_view_literals;
  // gzip, compress, xz, zstd, pzstd, lz4, old lz4, lzip, lzma and zip.
  constexpr std::array marks{"\x1F\x8B"sv, "\x1F\x9D"sv,    "\3757zXZ"sv,   "\x28\xB5\x2F\xFD"sv,
                             "P*M\x18"sv,  "\x04\"M\x18"sv, "\x02!L\x18"sv, "LZIP\x01"sv,
                             "]\0\0"sv,    "PK\x03\x04"sv};
  const bool bzip2 = first_bytes.starts_with("BZh") && first_bytes.size() > 4 &&
                     (first_bytes.substr(4).starts_with("1AY&SY") || first_bytes[4] == '\x17');
  return bzip2 || std::ranges::any_of(marks, [&](auto mark) { return first_bytes.starts_with(mark); });
}

Unpacker::Unpacker(Feed feed)
    : feed_(std::move(feed)), packed_(32 << 10), archive_(archive_read_new(), archive_read_free) {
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

ssize_t Unpacker::refill(archive*, void* self, const void** bytes) {
  auto& unpacker = *static_cast<Unpacker*>(self);
  *bytes = unpacker.packed_.data();
  try {
    const auto count = unpacker.feed_(unpacker.packed_.data(), unpacker.packed_.size());
    unpacker.gzip_.add_packed({unpacker.packed_.data(), count});
    return static_cast<ssize_t>(count);
  } catch (...) {
    unpacker.failure_ = std::current_exception();  // It must not pass through the library's C code.
    return ARCHIVE_FATAL;
  }
}

void Unpacker::next_file() {
  archive_entry* entry = nullptr;
  const int result = archive_read_next_header(archive_.get(), &entry);
  damaged_ = result < ARCHIVE_WARN;
  ended_ = damaged_ || result == ARCHIVE_EOF;
}

std::size_t Unpacker::read(char* into, std::size_t size) {
  std::size_t count = 0;
  while (count < size && !ended_) {
    const auto got = archive_read_data(archive_.get(), into + count, size - count);
    if (got < 0) ended_ = damaged_ = true;
    if (got == 0) next_file();
    count += std::max<ssize_t>(got, 0);
  }
  if (failure_) std::rethrow_exception(failure_);
  gzip_.add_unpacked({into, count});
  // With more filters than one, as for a file that was packed twice, these are not gzip's own bytes.
  damaged_ |= ended_ && archive_filter_count(archive_.get()) == 2 && gzip_.failed();
  return count;
}

}  // namespace barkonce::logs
