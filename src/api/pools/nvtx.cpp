// NVTX's memory API. NVTX's headers load the library that NVTX_INJECTION64_PATH names, and let it fill in
// their tables of functions. Whatever is left out here stays a function that does nothing.
//
// A heap for a sub-allocator is a pool, and its regions are pieces. A region's handle is its address. Other
// heaps may be used outside their regions, so there is nothing to check in them.
#include "api/pools/nvtx.h"

#include <fmt/core.h>

#include <cstring>
#include <mutex>
#include <set>
#include <span>

#include "api/common/entry_points.h"
#include "api/pools/declare.h"
#include "cuda/process.h"

namespace warpsan::api::nvtx {
namespace {

using run::Declaration;
using run::Pools;
using Domain = const void*;

template <typename Element>
std::vector<Element> read(const Elements& elements) {
  // A program may leave the size out.
  const size_t step = std::max(elements.size, sizeof(Element));
  std::vector<Element> all(elements.first == nullptr ? 0 : elements.count);
  for (size_t i = 0; i < all.size(); ++i) std::memcpy(&all[i], elements.first + i * step, sizeof(Element));
  return all;
}

std::string text_of(Text type, const void* text) {
  if (type == Text::kNone || text == nullptr) return "";
  if (type != Text::kWide) return static_cast<const char*>(text);
  std::string ascii;
  for (const wchar_t letter : std::wstring_view(static_cast<const wchar_t*>(text)))
    ascii += static_cast<u32>(letter) < 0x80 ? static_cast<char>(letter) : '?';
  return ascii;
}

// A registered string's handle is a narrow copy, which lasts until the process ends.
template <Text kType>
const char* register_string(Domain /*domain*/, const void* text) {
  static auto* const mutex = new std::mutex;
  static auto* const strings = new std::set<std::string>;
  const std::scoped_lock lock(*mutex);
  return strings->insert(text_of(kType, text)).first->c_str();
}

u64 register_heap(Domain /*domain*/, const Heap* heap) {
  if (heap == nullptr || heap->type != kVirtualAddress || heap->range == nullptr) return 0;
  // Any other gets a handle that no pool has.
  if (heap->usage != kSubAllocator) return ~address_of(heap->range->start);
  u64 handle = address_of(heap->range->start);
  declare("nvtxMemHeapRegister", [&](Pools& pools, const Declaration& here) {
    handle = pools.add_pool(here, handle, heap->range->size);
  });
  return handle;
}

void unregister_heap(Domain /*domain*/, u64 heap) {
  declare("nvtxMemHeapUnregister", [&](Pools& pools, const Declaration&) { pools.remove_pool(heap); });
}

void reset_heap(Domain /*domain*/, u64 heap) {
  declare("nvtxMemHeapReset", [&](Pools& pools, const Declaration& here) { pools.reset_pool(here, heap); });
}

void register_regions(Domain /*domain*/, const NewRegions* batch) {
  if (batch == nullptr || batch->type != kVirtualAddress) return;
  const std::vector<Range> ranges = read<Range>(batch->ranges);
  for (size_t i = 0; batch->handles != nullptr && i < ranges.size(); ++i) batch->handles[i] = ranges[i].start;
  declare("nvtxMemRegionsRegister", [&](Pools& pools, const Declaration& here) {
    for (const Range& range : ranges) pools.add_piece(here, address_of(range.start), range.size, "");
  });
}

void resize_regions(Domain /*domain*/, const Batch* batch) {
  if (batch == nullptr || batch->type != kVirtualAddress) return;
  declare("nvtxMemRegionsResize", [&](Pools& pools, const Declaration& here) {
    for (const Range& range : read<Range>(batch->elements))
      pools.resize_piece(here, address_of(range.start), range.size);
  });
}

void unregister_regions(Domain /*domain*/, const Batch* batch) {
  if (batch == nullptr) return;
  declare("nvtxMemRegionsUnregister", [&](Pools& pools, const Declaration& here) {
    for (const u64 region : read<u64>(batch->elements)) pools.free_piece(here, region);
  });
}

void name_regions(Domain /*domain*/, const Batch* batch) {
  if (batch == nullptr) return;
  declare("nvtxMemRegionsName", [&](Pools& pools, const Declaration&) {
    for (const Name& name : read<Name>(batch->elements))
      pools.label(address_of(name.region), text_of(name.type, name.text));
  });
}

void mark_initialized(Domain /*domain*/, const void* /*stream*/, u8 /*is_per_thread*/, const Batch* batch) {
  if (batch == nullptr || batch->type != kVirtualAddress) return;
  declare("nvtxMemCudaMarkInitialized", [&](Pools& pools, const Declaration&) {
    for (const Range& range : read<Range>(batch->elements)) pools.define(address_of(range.start), range.size);
  });
}

int refuse_layout(u16 layout) {
  std::ignore = cuda::Process::instance().with_system([&](cuda::System& system) {
    return system.report_unsupported(fmt::format("version {:#06x} of NVTX's memory API", layout));
  });
  return 0;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
WARPSAN_EXPORT int InitializeInjectionNvtx2(const void* (*get_table)(u32)) {
  const auto* callbacks = static_cast<const Callbacks*>(get_table(kCallbacksTable));
  void*** table = nullptr;
  unsigned size = 0;
  if (callbacks != nullptr && callbacks->get_functions(kSecondCoreModule, &table, &size) != 0 &&
      size > kRegisterWideString) {
    *table[kRegisterString] = reinterpret_cast<void*>(register_string<Text::kNarrow>);
    *table[kRegisterWideString] = reinterpret_cast<void*>(register_string<Text::kWide>);
  }
  return 1;
}

// NOLINTNEXTLINE(readability-identifier-naming)
WARPSAN_EXPORT int InitializeInjectionNvtxExtension(const Extension* extension) {
  if (extension->module != kMemoryModule || extension->segment_count == 0) return 1;
  if (extension->layout != kMemoryLayout) return refuse_layout(extension->layout);
  const std::span slots(extension->segments->slots, extension->segments->slot_count);
  const auto fill = [&](Slot slot, auto* function) {
    if (slot < slots.size()) slots[slot] = reinterpret_cast<intptr_t>(function);
  };
  fill(kHeapRegister, register_heap);
  fill(kHeapUnregister, unregister_heap);
  fill(kHeapReset, reset_heap);
  fill(kRegionsRegister, register_regions);
  fill(kRegionsResize, resize_regions);
  fill(kRegionsUnregister, unregister_regions);
  fill(kRegionsName, name_regions);
  fill(kMarkInitialized, mark_initialized);
  return 1;
}

}  // namespace warpsan::api::nvtx
