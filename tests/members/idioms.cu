// Accesses that cross from one member into the next on purpose, or only seem to.
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "kernels.cuh"

struct Tiles {
  int keys[32];
  int values[32];
};

struct Text {
  char name[64];
  int words[240];
};

struct Overlay {
  union {
    int few[4];
    int many[64];
  };
  int last;
};

struct Open {
  int size;
  int items[1];
};

extern __shared__ int dynamic[];

using Words = int*;

__device__ void clear_words(int* words, int count) {
  for (int i = 0; i < count; ++i) words[i] = 0;
}

__device__ void clear_bytes(void* start, const int* /*unused*/, int count) {
  for (int i = 0; i < count; ++i) static_cast<char*>(start)[i] = 0;
}

__device__ void fill_values(Tiles& tiles, const int* keys, int i) { tiles.values[i] = keys[i]; }

__device__ int sum_backwards(const int* begin, const int* end, const int* other) {
  int sum = other[0];
  for (int i = 1; i <= end - begin; ++i) sum += end[-i];
  while (end != begin) sum += *--end;
  return sum;
}

KERNEL(nothing, within_bounds) {
  __shared__ Tiles s[2];
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  s[warp].keys[lane] = lane;
  __syncthreads();
  if (lane > 0) s[warp].values[lane - 1] = s[1 - warp].keys[lane];
}

KERNEL(nothing, whole_struct_as_words) {
  __shared__ Tiles s;
  ((int*)&s)[threadIdx.x] = 0;
  int* words = reinterpret_cast<int*>(&s);
  words[threadIdx.x] = 1;
  ((Words)&s)[threadIdx.x] = 2;
  __syncthreads();
  if (threadIdx.x == 0) clear_words((int*)&s, 2 * n);
}

KERNEL(nothing, cast_beside_member) {
  __shared__ Tiles s;
  if (threadIdx.x != 0) return;
  clear_bytes(&s, s.keys, sizeof s);
  for (int i = 0; i < 2 * n; ++i) out[i] = s.keys[i / 2] + ((int*)&s)[i];
}

KERNEL(nothing, struct_beside_member) {
  __shared__ Tiles s;
  if (threadIdx.x >= n) return;
  s.keys[threadIdx.x] = 1;
  fill_values(s, s.keys, threadIdx.x);
}

KERNEL(nothing, vector_copy_from_first_member) {
  __shared__ alignas(16) Tiles s;
  if (threadIdx.x < 16)
    reinterpret_cast<int4*>(s.keys)[threadIdx.x] = reinterpret_cast<int4*>(out)[threadIdx.x];
}

KERNEL(nothing, copies) {
  __shared__ Text s, other;
  if (threadIdx.x != 0) return;
  memset(&s, 0, sizeof s);
  memcpy(s.name, out, sizeof s.name + n);
  other = s;
  Text own = other;
  memcpy(out, &own, 8 * n);
}

KERNEL(nothing, end_pointer) {
  __shared__ Tiles s;
  if (threadIdx.x != 0) return;
  clear_words(s.keys, n);
  clear_words(s.values, n);
  out[0] = sum_backwards(s.keys, s.keys + 32, s.values);
  out[1] = sum_backwards(s.keys, &s.keys[32], s.values) + (s.keys + 32)[-n];
}

KERNEL(nothing, local_end_pointer) {
  int low[4] = {}, high[4] = {};
  out[threadIdx.x] = sum_backwards(low, low + 4, high) + sum_backwards(high, &high[4], low);
}

KERNEL(nothing, either_member) {
  __shared__ Tiles s;
  int* half = threadIdx.x < n ? s.keys : s.values;
  half[threadIdx.x % n] = 1;
}

__device__ void aim(int** pointer, int* target) { *pointer = target; }

KERNEL(nothing, pointer_changed_through_its_address) {
  __shared__ Tiles s;
  int* half = s.keys;
  if (threadIdx.x >= n) aim(&half, s.values);
  half[threadIdx.x % n] = 1;
}

KERNEL(nothing, swapped_buffers) {
  int even[4] = {}, odd[4] = {};
  int *from = even, *to = odd;
  for (int pass = 0; pass < 3; ++pass) {
    for (int i = 0; i < n / 8; ++i) to[i] = from[i] + 1;
    int* const old = from;
    from = to;
    to = old;
  }
  out[threadIdx.x] = from[0];
}

KERNEL(nothing, flattened_rows) {
  __shared__ struct {
    int rows[2][32];
    int last;
  } s;
  (&s.rows[0][0])[threadIdx.x] = 1;
}

KERNEL(nothing, members_of_a_union) {
  __shared__ Overlay s;
  s.many[threadIdx.x] = 1;
  s.few[threadIdx.x] = 2;
}

KERNEL(nothing, array_of_any_length) {
  Open& s = *reinterpret_cast<Open*>(dynamic);
  s.items[threadIdx.x] = 1;
}

KERNEL(nothing, structs_in_dynamic_memory) {
  Tiles* all = reinterpret_cast<Tiles*>(dynamic);
  all[threadIdx.x / 32].values[threadIdx.x % 32] = 1;
  int* rest = reinterpret_cast<int*>(all + 2);
  rest[threadIdx.x] = 2;
}

KERNEL(nothing, walking_struct_pointer) {
  __shared__ Tiles s[3];
  for (Tiles* each = s; each != s + 3 && threadIdx.x < n; ++each) each->keys[threadIdx.x] = 1;
}

KERNEL(nothing, variables_of_two_scopes) {
  {
    int few[2];
    for (int i = 0; i < 2; ++i) few[i] = i;
    out[threadIdx.x] = few[n / 32];
  }
  {
    int many[32];
    for (int i = 0; i < n; ++i) many[i] = i;
    out[threadIdx.x] = many[n - 1];
  }
}

struct Less {
  __device__ bool operator()(int a, int b) const { return a < b; }
};

KERNEL(nothing, storage_of_cub) {
  using Load = cub::BlockLoad<int, kThreads, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Sort = cub::BlockRadixSort<int, kThreads, 4>;
  using Merge = cub::BlockMergeSort<int, kThreads, 4>;
  using Scan = cub::BlockScan<int, kThreads>;
  using Reduce = cub::BlockReduce<int, kThreads>;
  __shared__ struct {
    union {
      Load::TempStorage load;
      Sort::TempStorage sort;
      Merge::TempStorage merge;
    };
    Scan::TempStorage scan;
    Reduce::TempStorage reduce;
  } storage;
  int items[4];
  Load(storage.load).Load(out, items);
  for (int i = 0; i < 4; ++i) items[i] += (threadIdx.x * 37 + i * 11) % 101;
  __syncthreads();
  Sort(storage.sort).SortDescending(items, 0, 8);
  __syncthreads();
  Merge(storage.merge).Sort(items, Less());
  Scan(storage.scan).ExclusiveSum(items, items);
  const int total = Reduce(storage.reduce).Sum(items);
  if (threadIdx.x == 0) out[0] = total;
}
