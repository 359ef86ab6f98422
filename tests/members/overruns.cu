// Overruns that stay inside one shared variable, or inside the thread's frame.
#include "kernels.cuh"

struct Tiles {
  int keys[32];
  float values[32];
  int counts[32];

  __device__ int& key(int i) { return keys[i]; }
};

struct Nested {
  int size;
  Tiles tiles;
  short grid[4][8];
  int tail[8];
};

struct Pair {
  int first;
  int second;
};

struct Pairs {
  Pair pairs[32];
  int after[64];
};

struct Derived : Tiles {
  int extra[32];
};

extern __shared__ int dynamic[];

__device__ void put(int* words, int i) { words[i] = i; }
__device__ void put_key(Tiles* tiles, int i) { tiles->keys[i] = i; }

KERNEL(keys, first_member) {
  __shared__ Tiles s;
  s.keys[threadIdx.x] = 1;
}

KERNEL(values, second_member) {
  __shared__ Tiles s;
  s.values[threadIdx.x] = 1;
}

KERNEL(values, before_member) {
  __shared__ Tiles s;
  const int i = threadIdx.x;
  if (i < n) s.values[i - 1] = 1;
}

KERNEL(keys, read_of_neighbour) {
  __shared__ Tiles s;
  const int i = threadIdx.x;
  if (i < n) s.keys[i] = s.values[i] = 1;
  __syncthreads();
  if (i < n) out[i] = s.keys[i] + s.keys[i + 1];
}

KERNEL(keys, atomic) {
  __shared__ Tiles s;
  if (threadIdx.x < n) s.keys[threadIdx.x] = s.values[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&s.keys[threadIdx.x], 1);
}

KERNEL(counts, member_of_member) {
  __shared__ Nested s;
  if (threadIdx.x <= n) s.tiles.counts[threadIdx.x] = 1;
}

KERNEL(grid, two_dimensions) {
  __shared__ Nested s;
  if (threadIdx.x < 40) s.grid[threadIdx.x / 8][threadIdx.x % 8] = 1;
}

KERNEL(counts, member_of_base) {
  __shared__ Derived s;
  s.counts[threadIdx.x] = 1;
}

KERNEL(pairs, array_of_structs) {
  __shared__ Pairs s;
  s.pairs[threadIdx.x].second = 1;
}

KERNEL(keys, member_of_element) {
  __shared__ Tiles s[2];
  s[threadIdx.x / 32].keys[threadIdx.x % 32 + 1] = 1;
}

KERNEL(keys, through_pointer) {
  __shared__ Tiles s;
  int* keys = s.keys;
  keys[threadIdx.x] = 1;
}

KERNEL(keys, through_call) {
  __shared__ Tiles s;
  put(s.keys, threadIdx.x);
}

KERNEL(keys, through_struct_pointer) {
  __shared__ Tiles s;
  put_key(&s, threadIdx.x);
}

KERNEL(keys, through_method) {
  __shared__ Tiles s;
  s.key(threadIdx.x) = 1;
}

KERNEL(keys, walking_pointer) {
  __shared__ Tiles s;
  int* next = s.keys;
  for (int i = 0; i <= n && threadIdx.x == 0; ++i) *next++ = i;
}

KERNEL(values, reference_to_dynamic) {
  Tiles& s = *reinterpret_cast<Tiles*>(dynamic);
  s.values[threadIdx.x] = 1;
}

KERNEL(keys, pointer_to_dynamic) {
  auto* s = reinterpret_cast<Tiles*>(dynamic);
  s->keys[threadIdx.x] = 1;
}

KERNEL(low, local_array) {
  int low[4], high[4] = {};
  for (int i = 0; i <= n / 8; ++i) low[i] = i;
  out[threadIdx.x] = low[0] + high[0];
}

KERNEL(high, before_local_array) {
  int low[4] = {}, high[4] = {};
  out[threadIdx.x] = low[0] + high[n - 33];
}

KERNEL(low, local_array_through_call) {
  int low[4] = {}, high[4] = {};
  put(low, n / 8);
  out[threadIdx.x] = low[0] + high[0];
}

KERNEL(low, local_array_as_bytes) {
  int low[4] = {}, high[4] = {};
  reinterpret_cast<char*>(low)[n / 2] = 1;
  out[threadIdx.x] = low[0] + high[0];
}

KERNEL(keys, member_of_local_struct) {
  Tiles own = {};
  own.keys[n] = 1;
  out[threadIdx.x] = own.keys[0];
}

__device__ __forceinline__ int sum_of_own(int n) {
  int own[4] = {}, other[4] = {};
  return own[n] + other[0];
}

KERNEL(own, local_array_of_inlined_function) { out[threadIdx.x] = sum_of_own(n / 8); }
