// How a thread tells the host what it suspects.
#pragma once

#include "screen/device/memory.cuh"

extern "C" {
__constant__ warpsan::screen::Screen warpsan_screen;
}

namespace warpsan::screen {

__device__ inline Evidence& evidence() { return *array_at<Evidence>(warpsan_screen.evidence); }

// A faulty kernel may come here with every access, so these write only what is new.
__device__ inline void add_suspicions(u32 suspicions) {
  if ((evidence().suspicions & suspicions) == suspicions) return;
  if (atomicOr(&evidence().suspicions, suspicions) == 0) *array_at<volatile u32>(warpsan_screen.alarm) = 1;
}

__device__ inline void list_block(u32 block) {
  u32* place = &evidence().blocks[block % kListedBlocks];
  const u32 listed = *place != 0 ? *place : atomicCAS(place, 0, block + 1);
  if (listed != 0 && listed != block + 1) add_suspicions(kOtherBlocks);
}

__device__ inline void suspect(u32 suspicions, u32 site, u64 stamp) {
  add_suspicions(suspicions);
  list_block(BlockField::of(stamp));
  const u32 marks = marks_of(suspicions) << kMarksPerSite * site % 32;
  u32* word = array_at<u32>(warpsan_screen.evidence + sizeof(Evidence)) + kMarksPerSite * site / 32;
  if ((*word & marks) != marks) atomicOr(word, marks);
}

}  // namespace warpsan::screen
