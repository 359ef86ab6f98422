#pragma once

#include "api/runtime/api.h"

namespace warpsan::runtime {

StatusOr<machine::TexelFormat> format_of(Context& context, const cudaChannelFormatDesc* description);

}  // namespace warpsan::runtime
