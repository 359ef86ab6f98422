#include "module/saved/parts.h"

#include <fmt/core.h>

#include "module/compression.h"

namespace warpsan::module {

PartWriter::PartWriter(std::string& file) : file_(file), context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (context_ == nullptr) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
}

void PartWriter::add(std::string_view part) {
  const size_t start = file_.size();
  const size_t room = ZSTD_compressBound(part.size());
  file_.resize(start + room);
  const size_t size = ZSTD_compress2(context_.get(), file_.data() + start, room, part.data(), part.size());
  // There is room for any result, so nothing else can go wrong.
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  file_.resize(start + size);
}

std::string PartReader::take_up_to(u64 most_bytes, std::string_view what) {
  const size_t packed = ZSTD_findFrameCompressedSize(rest_.data(), rest_.size());
  if (rest_.empty() || ZSTD_isError(packed) != 0)
    throw Damage(fmt::format("{} is cut short or garbled", what));
  const u64 size = ZSTD_getFrameContentSize(rest_.data(), packed);
  if (size > most_bytes || size / kBestZstdRatio > packed)
    throw Damage(fmt::format("{} has a wrong size", what));

  std::string part(size, '\0');
  if (ZSTD_decompress(part.data(), size, rest_.data(), packed) != size)
    throw Damage(fmt::format("{} is garbled", what));
  rest_.remove_prefix(packed);
  return part;
}

std::string PartReader::take_exactly(u64 bytes, std::string_view what) {
  std::string part = take_up_to(bytes, what);
  if (part.size() != bytes) throw Damage(fmt::format("{} has a wrong size", what));
  return part;
}

}  // namespace warpsan::module
