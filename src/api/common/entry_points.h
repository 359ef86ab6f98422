#pragma once

#include <string_view>

#define WARPSAN_EXPORT extern "C" [[gnu::visibility("default")]]

namespace warpsan::api {

// Our function for a symbol of runtime 13 or of the driver; null if NVIDIA's have none of that name.
void* find_entry_point(std::string_view name);

}  // namespace warpsan::api

// Reports an entry point that warpsan lacks, and returns the error for it.
WARPSAN_EXPORT int warpsan_refuse_call(const char* name);
