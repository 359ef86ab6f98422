// A hash set probes with a plain load and claims with a CAS. -DNARROW gives the CAS block scope, so two
// blocks can claim one slot. A suppression generated under --strict for the probe's race must not hide that
// new fault.
// CHECK: => clean
// CHECK: -DNARROW => data-race
#include <cuda/atomic>
constexpr int slots = 1024, keys = 256;
#ifdef NARROW
constexpr auto scope = cuda::thread_scope_block;
#else
constexpr auto scope = cuda::thread_scope_device;
#endif

__global__ void insert(int* table, int* added) {
  const int key = blockIdx.x * blockDim.x + threadIdx.x + 1;
  for (int at = key * key % slots;; at = (at + 1) % slots) {
    int seen = table[at];
    if (seen == key) return;
    if (seen != 0) continue;
    const cuda::atomic_ref<int, scope> slot(table[at]);
    if (slot.compare_exchange_strong(seen, key, cuda::memory_order_relaxed)) {  // SITE
      atomicAdd(added, 1);
      return;
    }
  }
}

int main() {
  int *table, added = 0;
  cudaMalloc(&table, (slots + 1) * sizeof(int));
  cudaMemset(table, 0, (slots + 1) * sizeof(int));
  insert<<<keys / 64, 64>>>(table, table + slots);
  cudaMemcpy(&added, table + slots, sizeof added, cudaMemcpyDeviceToHost);
  return added != keys;
}
