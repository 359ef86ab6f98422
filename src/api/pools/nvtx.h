// The layouts and numbers of NVTX 3 that warpsan needs, from nvToolsExtMem.h and nvtxDetail/. They are
// repeated here because not every toolkit has those headers, and NVTX keeps them fixed for the sake of its
// tools.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/integers.h"

namespace warpsan::api::nvtx {

inline constexpr u32 kCallbacksTable = 1;
inline constexpr int kSecondCoreModule = 5;
inline constexpr u32 kRegisterString = 10;  // in that module
inline constexpr u32 kRegisterWideString = 11;

struct Callbacks {
  size_t struct_size;
  int (*get_functions)(int module, void*** table[], unsigned* size);
};

inline constexpr u16 kMemoryModule = 1;
inline constexpr u16 kMemoryLayout = 0x0102;

// The functions of the memory module.
enum Slot : u8 {
  kHeapRegister,
  kHeapUnregister,
  kHeapReset,
  kRegionsRegister,
  kRegionsResize,
  kRegionsUnregister,
  kRegionsName,
  kMarkInitialized = 16,
};

struct Segment {
  size_t id;
  size_t slot_count;
  intptr_t* slots;
};

struct Extension {
  u16 version;
  u16 struct_size;
  u16 module;
  u16 layout;
  size_t segment_count;
  Segment* segments;
};

inline constexpr u32 kSubAllocator = 1;    // a heap's usage
inline constexpr u32 kVirtualAddress = 1;  // the type of a heap or a region

enum class Text : u32 { kNone, kNarrow, kWide, kRegistered };  // NOLINT(performance-enum-size)

struct Range {
  size_t size;
  const void* start;
};

struct Heap {
  u16 layout;
  u16 struct_size;
  u32 reserved;
  u32 usage;
  u32 type;
  size_t range_size;
  const Range* range;
};

struct Elements {
  size_t count;
  size_t size;
  const char* first;
};

struct NewRegions {
  u16 layout;
  u16 struct_size;
  u32 type;
  const void* heap;
  Elements ranges;
  const void** handles;
};

// For the other calls on regions. Its elements are ranges, references or names.
struct Batch {
  u16 layout;
  u16 struct_size;
  u32 type;
  Elements elements;
};

struct Name {
  u32 reference_type;
  Text type;
  const void* region;
  const void* text;
  u32 category;
  u32 reserved;
};

}  // namespace warpsan::api::nvtx
