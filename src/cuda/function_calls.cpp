#include "cuda/function_calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/lanes.h"

namespace warpsan::cuda {
namespace {

constexpr u32 kFunctionAttributes = 16;

Status success_if(bool is_valid) { return is_valid ? Status::kSuccess : Status::kInvalidValue; }

}  // namespace

StatusOr<LoadedFunction> LoadedFunction::find(System& system, const StatusOr<Context*>& current,
                                              const void* handle) {
  const module::Symbol* symbol = system.images().registry().find_kernel(handle);
  Context* owner = symbol == nullptr ? nullptr : system.images().owner_of(symbol->image);
  if (owner == nullptr && !current) return refuse(current.error());
  Context& context = owner != nullptr ? *owner : **current;
  return context.loader()
      .find_function(handle, source::capture_host_stack())
      .map([&](module::Function* found) { return LoadedFunction(context, *found); });
}

StatusOr<module::KernelSignature::Parameter> LoadedFunction::parameter(size_t index) const {
  const auto& parameters = function_.signature().parameters;
  if (index >= parameters.size()) return refuse(Status::kInvalidValue);
  return parameters[index];
}

int LoadedFunction::attribute(FunctionAttribute attribute) const {
  const module::KernelSignature& signature = function_.signature();
  const Dim3 cluster = signature.required_cluster.value_or(Dim3{0, 0, 0});
  switch (attribute) {
    case FunctionAttribute::kMaxThreadsPerBlock:
      return static_cast<int>(function_.max_threads());
    case FunctionAttribute::kSharedBytes:
      return static_cast<int>(signature.static_shared_bytes);
    case FunctionAttribute::kLocalBytes:
      return static_cast<int>(signature.local_bytes);
    case FunctionAttribute::kRegisters:
      return static_cast<int>(function_.registers());
    case FunctionAttribute::kPtxVersion:
      return static_cast<int>(signature.ptx_target);
    case FunctionAttribute::kBinaryVersion:
      return static_cast<int>(context_.device().model().architecture);
    case FunctionAttribute::kMaxDynamicSharedBytes:
      return static_cast<int>(function_.max_dynamic_shared_bytes());
    case FunctionAttribute::kSharedCarveout:
      return function_.shared_carveout();
    case FunctionAttribute::kNeedsCluster:
      return signature.needs_cluster ? 1 : 0;
    case FunctionAttribute::kClusterWidth:
      return static_cast<int>(cluster.x);
    case FunctionAttribute::kClusterHeight:
      return static_cast<int>(cluster.y);
    case FunctionAttribute::kClusterDepth:
      return static_cast<int>(cluster.z);
    case FunctionAttribute::kAllowsLargeClusters:
      return function_.allows_large_clusters() ? 1 : 0;
    case FunctionAttribute::kConstantBytes:
    case FunctionAttribute::kCachesAll:
    case FunctionAttribute::kClusterSchedulingPolicy:
      break;
  }
  return 0;
}

StatusOr<int> LoadedFunction::read_attribute(u32 number) const {
  if (number >= kFunctionAttributes) return refuse(refuse_attribute(number));
  return attribute(static_cast<FunctionAttribute>(number));
}

Status LoadedFunction::set_attribute(u32 number, int value) {
  if (number >= kFunctionAttributes) return refuse_attribute(number);
  switch (static_cast<FunctionAttribute>(number)) {
    case FunctionAttribute::kMaxDynamicSharedBytes:
      return success_if(function_.set_max_dynamic_shared_bytes(value));
    case FunctionAttribute::kSharedCarveout:
      return success_if(function_.set_shared_carveout(value));
    case FunctionAttribute::kAllowsLargeClusters:
      function_.allow_large_clusters(value != 0);
      return Status::kSuccess;
    case FunctionAttribute::kClusterSchedulingPolicy:
      return Status::kSuccess;
    default:
      return refuse_attribute(number);
  }
}

Status LoadedFunction::refuse_attribute(u32 number) const {
  return context_.system().report_unsupported(fmt::format("function attribute {}", number));
}

Status LoadedFunction::set_cache_preference(u32 preference) {
  constexpr u32 kPreferences = 4;
  return success_if(preference < kPreferences);
}

StatusOr<u32> LoadedFunction::blocks_per_multiprocessor(int threads, u64 dynamic_shared_bytes) const {
  if (threads <= 0) return refuse(Status::kInvalidValue);
  return function_.blocks_per_multiprocessor(threads, dynamic_shared_bytes);
}

StatusOr<u32> LoadedFunction::available_dynamic_shared_bytes(int blocks, int threads) const {
  const auto fits = [&](u32 bytes) {
    return std::cmp_greater_equal(function_.blocks_per_multiprocessor(threads, bytes), blocks);
  };
  if (blocks <= 0 || threads <= 0 || !fits(0)) return refuse(Status::kInvalidValue);
  u32 bytes = 0;
  for (u32 step = 1 << 20; step > 0; step /= 2) bytes += fits(bytes + step) ? step : 0;
  return bytes;
}

StatusOr<LoadedFunction::BlockSize> LoadedFunction::best_block_size(
    int limit, const std::function<u64(int)>& dynamic_shared_bytes) const {
  if (limit < 0) return refuse(Status::kInvalidValue);
  const u32 most = limit == 0 ? function_.max_threads() : std::min<u32>(limit, function_.max_threads());
  BlockSize best;
  for (u32 rounded = align_up(most, kWarpSize); rounded > 0; rounded -= kWarpSize) {
    const u32 threads = std::min(rounded, most);
    const u32 blocks = function_.resident_blocks(
        {.block = {threads, 1, 1}, .dynamic_shared_bytes = dynamic_shared_bytes(static_cast<int>(threads))});
    if (threads * blocks > best.threads * best.blocks) best = {threads, blocks};
  }
  return best;
}

// Any multiprocessors can hold a cluster here. Those of a GPU come in groups, so it may hold fewer.
StatusOr<u32> LoadedFunction::resident_clusters(const module::LaunchShape& shape) const {
  const auto cluster = function_.cluster_for(shape);
  if (!cluster) return refuse(status_of(cluster.error()));
  return *cluster ? function_.resident_blocks(shape) / (*cluster)->volume() : 0;
}

u32 LoadedFunction::largest_cluster(const module::LaunchShape& shape) const {
  const std::optional<Dim3>& required = function_.signature().required_cluster;
  if (required) return required->volume();
  return std::min(function_.largest_cluster(), function_.resident_blocks(shape));
}

}  // namespace warpsan::cuda
