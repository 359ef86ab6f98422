// A kernel with PTX in one context: its twins, and what has been ruled on its launches.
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
  std::vector<DeviceBuffer> stand_ins_;  // for the variables that the driver has no name for
};

struct LoadedTwin {
  Owned<CUmodule> module;
  CUfunction function = nullptr;
  CUdeviceptr screen = 0;
  u32 static_shared_bytes = 0;
  u32 allowed_dynamic_bytes = 0;
};

// How launches with one size of block, and of its shared memory, are run.
struct Fit {
  const LoadedTwin* twin = nullptr;
  u32 resident_blocks = 0;  // on one multiprocessor, of the program's own kernel
  u32 resident_blocks_of_twin = 0;
  u32 cells_a_seat = 0;
  u32 own_seat_bytes = 0;  // of further shared memory; 0 if blocks borrow their seats
};

// What the judge has seen of the launches of one shape.
struct Ruling {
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
  const Fit* fit(const module::LaunchShape& shape);
  // Null if none has been judged.
  Ruling* find_ruling(const module::LaunchShape& shape);
  Ruling& add_ruling(const module::LaunchShape& shape) { return rulings_[key_of(shape)]; }

 private:
  using ShapeKey = std::array<u64, 11>;

  static ShapeKey key_of(const module::LaunchShape& shape);
  bool accepts(const module::LaunchShape& shape) const;
  LoadedTwin& twin_with(u32 most_registers);
  void allow(LoadedTwin& twin, const module::LaunchShape& shape) const;
  void try_own_seats(LoadedTwin& twin, module::LaunchShape shape, u32 fewest_blocks, Fit& fit) const;

  LoadedImage& image_;
  CUfunction original_;
  DeviceFacts device_;
  screen::Survey survey_;
  u32 most_threads_;
  u32 static_shared_bytes_;
  std::vector<u64> variable_addresses_;
  std::vector<u32> site_lines_;
  std::map<u32, tl::expected<LoadedTwin, Obstacle>> twins_;  // by their registers
  std::map<ShapeKey, Fit> fits_;
  std::map<ShapeKey, Ruling> rulings_;
};

}  // namespace warpsan::gpu
