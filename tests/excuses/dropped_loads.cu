// Each thread loads past the end, at a clamped index, while the last element's owner overwrites it.
#include "kernels.cuh"

constexpr int kCount = 40;

__device__ int clamped(const int* in, int index) { return in[min(index, kCount - 1)]; }

KERNEL(nothing, dropped_by_a_selection, 1, 64) {
  const int value = clamped(in, id());
  if (id() < kCount) in[id()] = 0;
  out[id()] = id() < kCount ? value : 0;
}

KERNEL(nothing, dropped_after_other_branches, 1, 64) {
  const int value = clamped(in, id());
  if (id() < kCount) in[id()] = 0;
  if (data[id()] == 0) data[id()] = 1;
  if (data[id() + 100] + id() < kCount) out[id()] = value;
}

KERNEL(nothing, dropped_in_a_local_array, 1, 16) {
  int values[8];
  const int count = in[kCount + 3] - kCount;
#pragma unroll 1
  for (int i = 0; i < count; ++i) values[i] = clamped(in, id() + 16 * i);
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    if (id() + 16 * i < kCount) in[id() + 16 * i] = values[i] * 2;
  }
}

// The last pass fetches the first element of the next thread.
KERNEL(nothing, dropped_prefetch, 1, 64) {
  const int count = in[1000] - 997;
  int* own = in + id() * count;
  int next = own[0];
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    const int value = next;
    next = own[i + 1];
    own[i] = value + 1;
  }
}

KERNEL(nothing, dropped_element_of_a_vector, 1, 64) {
  reinterpret_cast<int4*>(data)[id()].w = 1;
  const int4 other = reinterpret_cast<int4*>(data)[63 - id()];
  out[id()] = other.x + other.y + other.z;
}

KERNEL(error, kept_element_of_a_vector, 1, 64) {
  reinterpret_cast<int4*>(data)[id()].w = 1;
  const int4 other = reinterpret_cast<int4*>(data)[63 - id()];
  out[id()] = other.x + other.w;
}

KERNEL(error, kept_on_a_later_branch, 1, 64) {
  const int value = clamped(in, id());
  if (id() < kCount) in[id()] = 0;
  if (data[id()] == 0) data[id()] = 1;
  if (data[id() + 100] + id() < kCount + 1) out[id()] = value;
}

KERNEL(error, kept_past_a_barrier, 1, 64) {
  const int value = clamped(in, id());
  if (id() < kCount) in[id()] = 0;
  if (data[id()] != 0) return;
  __syncthreads();
  if (data[id() + 100] + id() < kCount + 1) out[id()] = value;
}

KERNEL(error, kept_in_a_local_array, 1, 16) {
  int values[8];
  const int count = in[kCount + 3] - kCount;
#pragma unroll 1
  for (int i = 0; i < count; ++i) values[i] = clamped(in, id() + 16 * i);
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    if (id() + 16 * i < kCount) in[id() + 16 * i] = 0;
    if (id() + 16 * i <= kCount) out[id() + 16 * i] = values[i];
  }
}

KERNEL(error, kept_prefetch, 1, 64) {
  const int count = in[1000] - 997;
  int* own = in + id() * count;
  int next = own[0];
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    const int value = next;
    next = own[i + 1];
    own[i] = value + 1;
  }
  out[id()] = next;
}

// Both threads clear the word, but the load gets 1 or 0.
KERNEL(error, kept_past_its_own_store, 2, 1) {
  const int value = *in;
  *in = 0;
  if (data[id()] == 0) data[id()] = 1;
  if (data[id() + 100] == 0) out[id()] = value;
}
