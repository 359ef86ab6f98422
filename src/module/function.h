// A loaded kernel with the attributes that the program has set, and the launches that a device accepts of it.
#pragma once

#include <optional>
#include <string>
#include <tl/expected.hpp>

#include "machine/device.h"
#include "module/launch_request.h"

namespace warpsan::module {

constexpr Dim3 kMaxBlock{1024, 1024, 64};
constexpr Dim3 kMaxGrid{0x7FFFFFFF, 65535, 65535};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  u64 dynamic_shared_bytes = 0;
  bool cooperative = false;
  std::optional<Dim3> cluster;
};

// Why a device does not accept a launch.
enum class Refusal : u8 { kInvalidValue, kInvalidClusterSize, kCooperativeLaunchTooLarge, kOutOfResources };

class Function {
 public:
  Function(std::string name, const Kernel& kernel, const machine::DeviceModel& device);

  const std::string& name() const { return name_; }
  const KernelSignature& signature() const;
  // These two, and the numbers of blocks below, may have to run ptxas. If that fails they go by an estimate.
  u32 registers() const;
  u32 max_threads() const;

  u32 max_dynamic_shared_bytes() const { return max_dynamic_shared_bytes_; }
  // The setters return whether the value is allowed.
  [[nodiscard]] bool set_max_dynamic_shared_bytes(s64 bytes);
  // A hint, in per cent; -1 is no preference.
  int shared_carveout() const { return shared_carveout_; }
  [[nodiscard]] bool set_shared_carveout(int percent);

  u32 blocks_per_multiprocessor(u32 threads, u64 dynamic_shared_bytes) const;

  bool allows_large_clusters() const { return allows_large_clusters_; }
  void allow_large_clusters(bool allows) { allows_large_clusters_ = allows; }
  u32 largest_cluster() const;
  // The launch's, or else the kernel's own; none if neither has one.
  tl::expected<std::optional<Dim3>, Refusal> cluster_for(const LaunchShape& shape) const;
  u32 resident_blocks(const LaunchShape& shape) const;

  // Each argument's place in the one buffer that a launch's `extra` list names; none if there is no such
  // buffer.
  std::vector<void*> arguments_in(void* const* extra) const;
  // `arguments` points to each of the kernel's arguments in turn.
  tl::expected<LaunchRequest, Refusal> make_request(const LaunchShape& shape, void* const* arguments) const;

 private:
  u32 declared_max_threads() const;
  u32 blocks_with(u32 registers, u32 threads, u64 dynamic_shared_bytes) const;
  bool has_registers_for(u32 threads) const;
  bool holds_at_once(u64 blocks, const LaunchShape& shape) const;
  std::optional<Refusal> validate(const LaunchShape& shape) const;

  std::string name_;
  const Kernel& kernel_;
  const machine::DeviceModel& device_;
  u32 max_dynamic_shared_bytes_ = 0;
  int shared_carveout_ = -1;
  bool allows_large_clusters_ = false;
};

}  // namespace warpsan::module
