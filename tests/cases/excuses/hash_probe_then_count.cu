// Open addressing: a plain load of the slot, then a CAS if it was empty. A slot changes once, so a stale load
// only costs a failed CAS. The keys that went in are counted afterwards.
// CHECK: => clean
// CHECK: -DWINDOW=2 => clean
#include <cuda/atomic>
#ifndef WINDOW
#define WINDOW 1
#endif
constexpr int buckets = 509, keys = 256;
struct alignas(4 * WINDOW) Bucket {
  int slot[WINDOW];
};

__device__ bool insert(Bucket* table, int key) {
  for (int at = key * key % buckets;; at = (at + 1) % buckets) {
    const Bucket seen = table[at];
    for (int i = 0; i < WINDOW; i++) {
      int expected = seen.slot[i];
      if (expected == key) return false;
      if (expected != 0) continue;
      cuda::atomic_ref<int, cuda::thread_scope_device> slot(table[at].slot[i]);
      if (slot.compare_exchange_strong(expected, key, cuda::memory_order_relaxed)) return true;
      if (expected == key) return false;
    }
  }
}

__global__ void insert_all(Bucket* table, int* added) {
  const int mine = insert(table, blockIdx.x * blockDim.x + threadIdx.x + 1);
  const int sum = __reduce_add_sync(~0u, mine);
  if (threadIdx.x % 32 == 0) atomicAdd(added, sum);
}

int main() {
  Bucket* table;
  int added = 0;
  cudaMalloc(&table, (buckets + 1) * sizeof(Bucket));
  cudaMemset(table, 0, (buckets + 1) * sizeof(Bucket));
  insert_all<<<keys / 64, 64>>>(table, table[buckets].slot);
  cudaMemcpy(&added, table + buckets, sizeof added, cudaMemcpyDeviceToHost);
  return added != keys;
}
