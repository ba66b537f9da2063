#include "checksum.hpp"

#include <endian.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace barkonce::logs {

std::uint32_t checksum(std::string_view bytes, std::uint32_t before) {
  return bytes.empty() ? before : crc32(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void GzipCheck::add_packed(std::string_view bytes) {
  constexpr std::string_view header = "\x1F\x8B\x08";
  if (last_.empty()) gzip_ = bytes.starts_with(header);
  last_ += bytes;
  several_parts_ |= gzip_ && last_.find(header, 1) != std::string::npos;
  last_.erase(0, last_.size() - std::min<std::size_t>(last_.size(), 8));
}

void GzipCheck::add_unpacked(std::string_view bytes) {
  if (gzip_) checksum_ = checksum(bytes, checksum_);
  size_ += bytes.size();
}

bool GzipCheck::failed() const {
  std::array<std::uint32_t, 2> trailer{};
  if (!gzip_ || last_.size() < sizeof trailer) return false;
  std::memcpy(trailer.data(), last_.data(), sizeof trailer);
  return !several_parts_ && (le32toh(trailer[0]) != checksum_ || le32toh(trailer[1]) != size_);
}

}  // namespace barkonce::logs
