// By how much a format can shrink data at best. Sizes that claim more are refused, so that a short file
// cannot ask for much memory.
#pragma once

#include <zstd.h>

#include "support/integers.h"

namespace warpsan::module {

constexpr u64 kBestZstdRatio = ZSTD_BLOCKSIZE_MAX / 4;  // a block takes at least four bytes
constexpr u64 kBestLz4Ratio = 255;                      // a byte lengthens a match by at most this

}  // namespace warpsan::module
