// Kernels' attributes, and occupancy.
#pragma once

#include "cuda/system.h"

namespace warpsan::cuda {

// The numbers are the driver's. The runtime has the same ones for those that can be set.
enum class FunctionAttribute : u8 {
  kMaxThreadsPerBlock,
  kSharedBytes,
  kConstantBytes,
  kLocalBytes,
  kRegisters,
  kPtxVersion,
  kBinaryVersion,
  kCachesAll,
  kMaxDynamicSharedBytes,
  kSharedCarveout,
  kNeedsCluster,
  kClusterWidth,
  kClusterHeight,
  kClusterDepth,
  kAllowsLargeClusters,
  kClusterSchedulingPolicy,
};

// A kernel as a context has it.
class LoadedFunction {
 public:
  // A module's kernel is found in the module's own context, and any other in the current one.
  static StatusOr<LoadedFunction> find(System& system, const StatusOr<Context*>& current, const void* handle);

  const char* name() const { return function_.name().c_str(); }
  StatusOr<module::KernelSignature::Parameter> parameter(size_t index) const;

  int attribute(FunctionAttribute attribute) const;
  // These two take the program's number, and report one that they do not know.
  StatusOr<int> read_attribute(u32 number) const;
  Status set_attribute(u32 number, int value);
  // Caches are no part of the model, so this only checks the number.
  static Status set_cache_preference(u32 preference);

  StatusOr<u32> blocks_per_multiprocessor(int threads, u64 dynamic_shared_bytes) const;
  // The most that each of so many blocks on a multiprocessor can have.
  StatusOr<u32> available_dynamic_shared_bytes(int blocks, int threads) const;
  StatusOr<u32> resident_clusters(const module::LaunchShape& shape) const;
  struct BlockSize {
    u32 threads = 0;
    u32 blocks = 0;  // that fill the device
  };
  // The largest of those that put the most threads on a multiprocessor. A limit of 0 is none.
  StatusOr<BlockSize> best_block_size(int limit, const std::function<u64(int)>& dynamic_shared_bytes) const;
  u32 largest_cluster(const module::LaunchShape& shape) const;

 private:
  LoadedFunction(Context& context, module::Function& function) : context_(context), function_(function) {}

  Status refuse_attribute(u32 number) const;

  Context& context_;
  module::Function& function_;
};

}  // namespace warpsan::cuda
