// Plain loads beside atomics: first guesses, and loads that only look like them.
#include "kernels.cuh"

__device__ int multiply(int* word, int factor) {
  int old = *word, assumed;
  do {
    assumed = old;
    old = atomicCAS(word, assumed, assumed * factor + 1);
  } while (old != assumed);
  return old;
}

KERNEL(note, cas_loop, 2, 32) { out[id()] = multiply(data, in[id()]); }

KERNEL(note, cas_loop_that_loads_again, 2, 32) {
  int old;
  do old = *as_volatile(data);
  while (atomicCAS(data, old, old + 1) != old);
  out[id()] = old;
}

KERNEL(note, cas_loop_that_may_be_skipped, 2, 32) {
  for (int old = *data; old < in[id()];) {
    const int found = atomicCAS(data, old, in[id()]);
    if (found == old) break;
    old = found;
  }
}

KERNEL(note, cas_loop_of_the_library, 2, 32) {
  cuda::atomic_ref<int, cuda::thread_scope_device> word(*data);
  for (int old = *data; !word.compare_exchange_weak(old, old + 2, cuda::memory_order_relaxed);) {}
}

KERNEL(error, cas_with_no_loop, 2, 32) {
  const int old = *data;
  atomicCAS(data, old, old + 1);
}

KERNEL(error, maximum_by_one_cas, 2, 32) {
  const int old = *data;
  if (old < in[id()]) atomicCAS(data, old, in[id()]);
}

KERNEL(error, seed_is_stored_after_the_loop, 2, 32) {
  const int first = *data;
  for (int old = first, found; (found = atomicCAS(data, old, old + 1)) != old;) old = found;
  out[id()] = first;
}

KERNEL(note, cas_loop_that_computes_twice, 2, 32) {
  int old = *data, sum = old > 50 ? 0 : old + in[id()];
  for (int found; (found = atomicCAS(data, old, sum)) != old;) {
    old = found;
    sum = old > 50 ? 0 : old + in[id()];
  }
}

KERNEL(note, cas_loop_that_exchanges, 2, 32) {
  int old = *data;
  for (int found; (found = atomicCAS(data, old, in[id()])) != old;) old = found;
  out[id()] = old;
}

KERNEL(note, cas_loop_that_allocates, 2, 32) {
  int old = *data;
  for (int found;; old = found) {
    if (old >= in[19]) return;
    found = atomicCAS(data, old, old + 1);
    if (found == old) break;
  }
  out[old] = id();
}

KERNEL(note, cas_loop_that_links_a_node, 2, 32) {
  int head = *data, assumed;
  do {
    out[id()] = assumed = head;
    __threadfence();
    head = atomicCAS(data, assumed, id() + 1);
  } while (head != assumed);
}

KERNEL(note, one_try_at_a_lock_with_versions, 2, 32) {
  const int version = *data;
  if (version % 2 == 0 && atomicCAS(data, version, version + 1) == version) out[0] = 1;
}

KERNEL(error, sum_is_computed_ahead_of_the_loop, 2, 32) {
  int old = *data;
  const int sum = old + 1;
  for (int found; (found = atomicCAS(data, old, sum)) != old;) old = found;
}

KERNEL(error, sum_ahead_of_the_library_loop, 2, 32) {
  cuda::atomic_ref<int, cuda::thread_scope_device> word(*data);
  int old = *data;
  for (const int sum = old + 1; !word.compare_exchange_weak(old, sum, cuda::memory_order_relaxed);) {}
}

KERNEL(error, sum_is_from_a_second_load, 2, 32) {
  for (int old = 0, found; (found = atomicCAS(data, old, *data + 1)) != old;) old = found;
}

KERNEL(error, maximum_is_tested_ahead_of_the_loop, 2, 32) {
  int old = *data;
  if (old >= in[id()]) return;
  for (int found; (found = atomicCAS(data, old, in[id()])) != old;) old = found;
}

KERNEL(error, sum_with_two_tries, 2, 32) {
  const int old = *data, found = atomicCAS(data, old, old + 1);
  if (found != old) atomicCAS(data, found, found + 1);
}

KERNEL(error, maximum_by_a_tested_exchange, 2, 32) {
  if (*data < 64 - id() && atomicExch(data, 64 - id()) == 0) out[0] = 1;
}

KERNEL(note, exchange_of_the_present_level, 2, 32) {
  if (*data < in[4] && atomicExch(data, in[4]) == 0) out[0] = 1;
}

KERNEL(note, maximum_of_floats_after_a_test, 2, 32) {
  const float value = in[id()] - 20;
  if (*data != 0 && value <= __int_as_float(*data)) return;
  if (value >= 0) {
    atomicMax(data, __float_as_int(value));
  } else {
    atomicMin(reinterpret_cast<unsigned*>(data), __float_as_uint(value));
  }
}

KERNEL(note, maximum_after_a_test, 2, 32) {
  if (*data < in[id()]) atomicMax(data, in[id()]);
}

KERNEL(note, shared_minimum_after_a_volatile_test, 1, 64) {
  __shared__ volatile int least;
  if (threadIdx.x == 0) least = 1000;
  __syncthreads();
  if (100 - in[id()] < least) atomicMin(const_cast<int*>(&least), 100 - in[id()]);
  __syncthreads();
  out[id()] = least;
}

KERNEL(note, winner_joins_a_queue, 2, 32) {
  const int vertex = threadIdx.x % 8;
  if (data[vertex] == 0 && atomicCAS(data + vertex, 0, 1) == 0) out[atomicAdd(data + 100, 1)] = vertex;
}

KERNEL(note, winner_is_remembered, 2, 32) {
  bool has_won = false;
  if ((*data & 1 << threadIdx.x % 8) == 0)
    has_won = (atomicOr(data, 1 << threadIdx.x % 8) >> threadIdx.x % 8 & 1) == 0;
  out[id()] = has_won;
}

KERNEL(note, exchange_whose_result_is_tested, 2, 32) {
  if (*data == 0 && atomicExch(data, 1) == 0) out[0] = 1;
}

KERNEL(error, exchange_whose_result_is_ignored, 2, 32) {
  if (*data < in[id()]) atomicExch(data, in[id()]);
}

KERNEL(error, test_also_guards_a_store, 2, 32) {
  if (*data < in[id()]) {
    atomicMax(data, in[id()]);
    out[id()] = 1;
  }
}

KERNEL(error, test_is_counted, 2, 32) {
  int improved = 0;
  if (*data < in[id()]) {
    atomicMax(data, in[id()]);
    improved = 1;
  }
  __syncthreads();
  out[id()] = improved;
}

KERNEL(error, value_is_kept_where_no_atomic_ran, 2, 32) {
  int old = *data;
  if (old < in[id()]) old = atomicMax(data, in[id()]);
  out[id()] = old;
}

KERNEL(error, operand_of_a_maximum, 2, 32) { atomicMax(data, *data + 1); }

KERNEL(error, test_guards_a_sum, 2, 32) {
  if (*data < 10) atomicAdd(data, 1);
}

KERNEL(error, maximum_beside_a_reset, 2, 32) {
  if (blockIdx.x == 1) {
    atomicExch(data, 0);
  } else if (*data < in[id()]) {
    atomicMax(data, in[id()]);
  }
}

constexpr int kSlots = 61;

// Returns the key's slot.
__device__ int insert(int* table, int key) {
  for (int slot = key * key % kSlots;; slot = (slot + 1) % kSlots) {
    int seen = table[slot];
    if (seen == 0) seen = atomicCAS(table + slot, 0, key);
    if (seen == 0 || seen == key) return slot;
  }
}

KERNEL(note, probe_then_count_by_key, 2, 32) { atomicAdd(data + 100 + insert(data, in[id() % 20]), 1); }

KERNEL(note, probe_by_a_warp, 2, 32) {
  for (int key = 1; key <= in[9]; ++key) {
    for (;;) {
      const int seen = data[threadIdx.x];
      if (__any_sync(kAll, seen == key)) break;
      const int lane = __ffs(__ballot_sync(kAll, seen == 0)) - 1;
      int found = -1;
      if (threadIdx.x == lane) found = atomicCAS(data + lane, 0, key);
      found = __shfl_sync(kAll, found, lane);
      if (found == 0 && threadIdx.x == 0) atomicAdd(out, 1);
      if (found == 0 || found == key) break;
    }
  }
}

// A key and its count are loaded together, and claimed by one CAS.
KERNEL(note, probe_of_pairs_that_are_counted, 2, 32) {
  const unsigned key = in[id() % 20];
  auto* table = reinterpret_cast<unsigned long long*>(data);
  for (int slot = key * key % kSlots;; slot = (slot + 1) % kSlots) {
    const uint2 seen = reinterpret_cast<uint2*>(data)[slot];
    unsigned found = seen.x;
    if (found == 0) found = atomicCAS(table + slot, static_cast<unsigned long long>(seen.y) << 32, key);
    if (found != 0 && found != key) continue;
    atomicAdd(data + 2 * slot + 1, 1);
    return;
  }
}

KERNEL(error, pretest_for_an_atomic_of_block_scope, 2, 1) {
  if (*data < 2 - id()) atomicMax_block(data, 2 - id());
}

KERNEL(error, probe_beside_an_erase, 2, 32) {
  const int key = in[id() % 20];
  const int slot = insert(data, key);
  atomicAdd(data + 100 + slot, 1);
  if (id() == 63) atomicCAS(data + slot, key, -1);
}

KERNEL(error, lookup_beside_inserts, 2, 32) {
  const int key = in[threadIdx.x];
  if (blockIdx.x == 0) {
    insert(data, key);
    return;
  }
  int slot = key * key % kSlots;
  while (data[slot] != 0 && data[slot] != key) slot = (slot + 1) % kSlots;
  out[id()] = data[slot] == key;
}

KERNEL(error, probe_that_may_only_look, 2, 32) {
  const int key = in[threadIdx.x];
  for (int slot = key * key % kSlots;; slot = (slot + 1) % kSlots) {
    int seen = data[slot];
    if (seen == 0) {
      if (in[id()] > 32) {
        atomicAdd(out, 1);
        return;
      }
      seen = atomicCAS(data + slot, 0, key);
    }
    if (seen == 0 || seen == key) return;
  }
}

KERNEL(error, probe_trusts_an_empty_slot, 2, 32) {
  const int key = in[id() % 20];
  for (int slot = key * key % kSlots;; slot = (slot + 1) % kSlots) {
    int seen = data[slot];
    if (seen == 0) {
      seen = atomicCAS(data + slot, 0, key);
      atomicAdd(out, 1);
    }
    if (seen == 0 || seen == key) return;
  }
}

KERNEL(error, probe_stores_what_it_saw, 2, 32) {
  const int seen = data[threadIdx.x];
  out[id()] = seen;
  if (seen == 0 && atomicCAS(data + threadIdx.x, 0, 1) == 0) atomicAdd(data + 100, 1);
}

KERNEL(note, loser_takes_the_winners_value, 2, 32) {
  int owner = *data;
  if (owner == 0) {
    const int found = atomicCAS(data, 0, id() + 1);
    owner = found == 0 ? id() + 1 : found;
  }
  out[id()] = owner;
}

KERNEL(error, loser_keeps_the_empty_value, 2, 32) {
  int owner = *data;
  if (owner == 0 && atomicCAS(data, 0, id() + 1) == 0) owner = id() + 1;
  out[id()] = owner;
}

KERNEL(note, loser_probes_the_slot_again, 2, 32) {
  const int key = in[id() % 8];
  for (int slot = key * 3;;) {
    const int seen = data[slot];
    if (seen == key) return;
    if (seen != 0) {
      ++slot;
    } else if (atomicCAS(data + slot, 0, key) == 0) {
      return;
    }
  }
}

KERNEL(note, loser_reads_the_slot_again, 2, 32) {
  const int key = in[id() % 20];
  for (int slot = key * key % kSlots;; slot = (slot + 1) % kSlots) {
    const int seen = data[slot];
    if (seen == key) return;
    if (seen == 0 && (atomicCAS(data + slot, 0, key) == 0 || as_volatile(data)[slot] == key)) return;
  }
}

// A root's link is 0.
KERNEL(note, union_of_sets, 2, 32) {
  for (int a = id() % 16 + 1, b = (id() * 5 + 1) % 16 + 1;;) {
    for (int link; (link = data[a]) != 0;) a = link;
    for (int link; (link = data[b]) != 0;) b = link;
    if (a == b) return;
    const int high = max(a, b);
    b = min(a, b);
    a = atomicCAS(data + high, 0, b);
    if (a == 0) return;
  }
}

KERNEL(note, probe_for_any_empty_slot, 2, 32) {
  int slot = in[id() % 8];
  while (data[slot] != 0 || atomicCAS(data + slot, 0, id() + 1) != 0) ++slot;
  out[id()] = slot;
}
