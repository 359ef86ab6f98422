// A kernel with PTX in one context: its instrumented forms, and the cached verdicts on its launches.
#pragma once

#include <map>
#include <set>

#include "gpu/allocations.h"
#include "gpu/images.h"
#include "gpu/resources.h"
#include "module/function.h"
#include "module/module.h"
#include "screen/rewriter.h"

namespace warpsan::gpu {

struct DeviceFacts {
  u32 architecture = 0;
  u32 multiprocessors = 0;
  u32 most_shared_bytes = 0;  // of a block
  bool reads_pageable_memory = false;
};

// An image's PTX, and where its variables are in one context.
class LoadedImage {
 public:
  LoadedImage(const Image& image, module::Module module, Allocations& allocations)
      : image_(image), module_(std::move(module)), allocations_(allocations) {}
  LoadedImage(const LoadedImage&) = delete;
  LoadedImage& operator=(const LoadedImage&) = delete;
  ~LoadedImage() { allocations_.forget_those_of(this); }

  module::Module& module() { return module_; }
  u64 address_of(const ptx::Variable& variable);

 private:
  std::optional<u64> ask_driver(const ptx::Variable& variable) const;
  void initialise(const ptx::Variable& variable, u64 address);

  const Image& image_;
  module::Module module_;
  Allocations& allocations_;
  lower::VariableAddresses addresses_;
  std::vector<DeviceBuffer> substitutes_;  // for the variables that the driver has no name for
};

struct InstrumentedKernel {
  Owned<CUmodule> module;
  CUfunction function = nullptr;
  CUdeviceptr screen = 0;
  u32 static_shared_bytes = 0;
  u32 allowed_dynamic_bytes = 0;
};

// How launches with one size of block, and of its shared memory, are run.
struct LaunchPlan {
  const InstrumentedKernel* instrumented = nullptr;
  u32 resident_blocks = 0;  // on one multiprocessor, of the program's own kernel
  u32 instrumented_resident_blocks = 0;
  u32 cells_per_shadow_slot = 0;
  u32 own_shadow_slot_bytes = 0;  // of further shared memory; 0 if blocks borrow their shadow slots
};

// What replays have said of the launches of one shape. It serves a later launch that has no further marks.
struct CachedVerdict {
  std::set<u32> marks;
  bool is_clear = true;
};

class Kernel {
 public:
  // Throws an Obstacle if its PTX cannot be rewritten.
  Kernel(LoadedImage& image, const std::string& name, CUfunction original, const DeviceFacts& device);

  bool is_slow = false;  // a launch has been stopped that seemed only to need more time

  module::Module& module() const { return image_.module(); }
  const ptx::Function& syntax() const { return *survey_.functions[0]; }
  const screen::Survey& survey() const { return survey_; }
  const screen::Traits& traits() const { return survey_.traits; }
  const std::vector<u64>& variable_addresses() const { return variable_addresses_; }
  const std::vector<u32>& site_lines() const { return site_lines_; }

  // Null if the driver would refuse such a launch of the program's own kernel.
  const LaunchPlan* plan(const module::LaunchShape& shape);
  // Null if none has been replayed.
  CachedVerdict* find_verdict(const module::LaunchShape& shape);
  CachedVerdict& add_verdict(const module::LaunchShape& shape) { return verdicts_[key_of(shape)]; }

 private:
  using ShapeKey = std::array<u64, 11>;

  static ShapeKey key_of(const module::LaunchShape& shape);
  bool accepts(const module::LaunchShape& shape) const;
  InstrumentedKernel& instrument(u32 most_registers);
  void allow(InstrumentedKernel& instrumented, const module::LaunchShape& shape) const;
  void try_own_shadow_slots(InstrumentedKernel& instrumented, module::LaunchShape shape, u32 fewest_blocks,
                            LaunchPlan& plan) const;

  LoadedImage& image_;
  CUfunction original_;
  DeviceFacts device_;
  screen::Survey survey_;
  u32 most_threads_;
  u32 static_shared_bytes_;
  std::vector<u64> variable_addresses_;
  std::vector<u32> site_lines_;
  std::map<u32, tl::expected<InstrumentedKernel, Obstacle>> instrumented_;  // by their registers
  std::map<ShapeKey, LaunchPlan> plans_;
  std::map<ShapeKey, CachedVerdict> verdicts_;
};

}  // namespace warpsan::gpu
