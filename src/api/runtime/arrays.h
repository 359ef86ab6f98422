#pragma once

#include "api/runtime/api.h"

namespace warpsan::cudart {

StatusOr<machine::TexelFormat> format_of(Context& context, const cudaChannelFormatDesc* description);

}  // namespace warpsan::cudart
