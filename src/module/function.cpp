#include "module/function.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "module/module.h"

namespace warpsan::module {
namespace {

bool fits(Dim3 size, Dim3 limit) {
  return size.x != 0 && size.y != 0 && size.z != 0 && size.x <= limit.x && size.y <= limit.y &&
         size.z <= limit.z;
}

}  // namespace

Function::Function(std::string name, const Kernel& kernel, const machine::DeviceModel& device)
    : name_(std::move(name)), kernel_(kernel), device_(device) {
  const u32 limit = device.shared_bytes_per_block;
  max_dynamic_shared_bytes_ = limit - std::min(limit, signature().static_shared_bytes);
}

const KernelSignature& Function::signature() const { return kernel_.signature; }

// With no count to be had, a block of any size is said to fit. A launch that relies on that is reported.
u32 Function::registers() const {
  if (const std::optional<machine::RegisterUse> use = kernel_.registers->find()) return use->count;
  return std::min(kernel_.registers->estimate(), device_.registers_for(device_.max_threads_per_block));
}

u32 Function::max_threads() const {
  const u32 declared = declared_max_threads();
  if (declared <= device_.threads_with(kernel_.registers->upper_bound())) return declared;
  return std::min(declared, device_.threads_with(registers()));
}

// Most launches of large blocks are of light kernels, and should not wait for ptxas.
bool Function::has_registers_for(u32 threads) const {
  KernelRegisters& source = *kernel_.registers;
  const u32 most = source.is_at_hand() ? source.upper_bound() : source.estimate();
  return threads <= device_.threads_with(most) || threads <= device_.threads_with(source.require().count);
}

u32 Function::declared_max_threads() const {
  const u32 limit = device_.max_threads_per_block;
  return std::min(limit, signature().required_threads.value_or(signature().max_threads.value_or(limit)));
}

bool Function::set_max_dynamic_shared_bytes(s64 bytes) {
  if (bytes < 0 || bytes + signature().static_shared_bytes > device_.shared_bytes_per_block_opt_in) {
    return false;
  }
  max_dynamic_shared_bytes_ = static_cast<u32>(bytes);
  return true;
}

bool Function::set_shared_carveout(int percent) {
  if (percent < -1 || percent > 100) return false;
  shared_carveout_ = percent;
  return true;
}

u32 Function::blocks_with(u32 registers, u32 threads, u64 dynamic_shared_bytes) const {
  if (threads > device_.max_threads_per_block || dynamic_shared_bytes > max_dynamic_shared_bytes_) return 0;
  return device_.blocks_per_multiprocessor(threads, signature().static_shared_bytes + dynamic_shared_bytes,
                                           registers);
}

u32 Function::blocks_per_multiprocessor(u32 threads, u64 dynamic_shared_bytes) const {
  const u32 fewest = blocks_with(kernel_.registers->upper_bound(), threads, dynamic_shared_bytes);
  if (fewest == blocks_with(0, threads, dynamic_shared_bytes)) return fewest;
  return blocks_with(registers(), threads, dynamic_shared_bytes);
}

// For a shape whose one block fits.
bool Function::holds_at_once(u64 blocks, const LaunchShape& shape) const {
  const auto holds_with = [&](u32 registers) {
    return blocks <=
           u64{device_.multiprocessors} *
               std::max(blocks_with(registers, shape.block.volume(), shape.dynamic_shared_bytes), 1U);
  };
  return holds_with(kernel_.registers->upper_bound()) ||
         (holds_with(0) && holds_with(kernel_.registers->require().count));
}

u32 Function::resident_blocks(const LaunchShape& shape) const {
  return device_.multiprocessors *
         blocks_per_multiprocessor(shape.block.volume(), shape.dynamic_shared_bytes);
}

u32 Function::largest_cluster() const {
  constexpr u32 kPortable = 8;
  if (!device_.has_clusters()) return 0;
  const u32 limit = allows_large_clusters_ ? 2 * kPortable : kPortable;
  return std::min(limit, signature().max_cluster_blocks.value_or(limit));
}

tl::expected<std::optional<Dim3>, Refusal> Function::cluster_for(const LaunchShape& shape) const {
  const std::optional<Dim3>& required = signature().required_cluster;
  const std::optional<Dim3> size = shape.cluster && shape.cluster != Dim3{0, 0, 0} ? shape.cluster : required;
  if (!size && !signature().needs_cluster) return size;
  const u32 most = largest_cluster();
  if (!size || *size != required.value_or(*size) || !fits(*size, {most, most, most}) ||
      size->volume() > most || !size->divides(shape.grid)) {
    return tl::unexpected(Refusal::kInvalidClusterSize);
  }
  return size;
}

std::vector<void*> Function::arguments_in(void* const* extra) const {
  constexpr uintptr_t kBuffer = 1;  // CU_LAUNCH_PARAM_BUFFER_POINTER
  constexpr uintptr_t kSize = 2;
  u8* buffer = nullptr;
  size_t size = 0;
  for (; extra != nullptr && extra[0] != nullptr; extra += 2) {
    const auto key = reinterpret_cast<uintptr_t>(extra[0]);
    if (key == kBuffer) buffer = static_cast<u8*>(extra[1]);
    if (key == kSize) size = *static_cast<size_t*>(extra[1]);
  }
  std::vector<void*> arguments;
  if (buffer == nullptr || size < signature().parameter_bytes) return arguments;
  for (const KernelSignature::Parameter& parameter : signature().parameters)
    arguments.push_back(buffer + parameter.offset);
  return arguments;
}

tl::expected<LaunchRequest, Refusal> Function::make_request(const LaunchShape& shape,
                                                            void* const* arguments) const {
  if (const std::optional<Refusal> refusal = validate(shape)) return tl::unexpected(*refusal);
  const auto cluster = cluster_for(shape);
  if (!cluster) return tl::unexpected(cluster.error());
  if (*cluster && !holds_at_once((*cluster)->volume(), shape))
    return tl::unexpected(Refusal::kInvalidClusterSize);
  LaunchRequest request{&kernel_,          shape.grid,
                        shape.block,       static_cast<u32>(shape.dynamic_shared_bytes),
                        shape.cooperative, std::vector<u8>(signature().parameter_bytes),
                        *cluster};
  for (const KernelSignature::Parameter& parameter : signature().parameters) {
    if (arguments == nullptr || *arguments == nullptr) return tl::unexpected(Refusal::kInvalidValue);
    std::memcpy(request.parameters.data() + parameter.offset, *arguments++, parameter.size);
  }
  return request;
}

std::optional<Refusal> Function::validate(const LaunchShape& shape) const {
  if (!fits(shape.grid, kMaxGrid) || !fits(shape.block, kMaxBlock)) return Refusal::kInvalidValue;
  const auto threads = static_cast<u32>(shape.block.volume());
  if (threads > declared_max_threads() || threads != signature().required_threads.value_or(threads) ||
      shape.dynamic_shared_bytes > max_dynamic_shared_bytes_) {
    return Refusal::kInvalidValue;
  }
  if (!has_registers_for(threads)) return Refusal::kOutOfResources;
  if (shape.cooperative && !holds_at_once(shape.grid.volume(), shape))
    return Refusal::kCooperativeLaunchTooLarge;
  return std::nullopt;
}

}  // namespace warpsan::module
