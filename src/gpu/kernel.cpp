#include "gpu/kernel.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "gpu/jit.h"
#include "source/names.h"
#include "support/lanes.h"

namespace warpsan::gpu {
namespace {

constexpr u32 kUsualSharedBytes = 48 << 10;  // that a block may have without asking

template <typename T>
T value_or_obstacle(Result<T> result, const module::Module& module) {
  if (result) return std::move(*result);
  report::Gap gap = module.gap_for(result.error());
  gap.help = {"check it without `--gpu`, or leave it out with `--kernel-name-exclude`"};
  throw Obstacle{gap};
}

screen::Survey survey_of(module::Module& module, const std::string& name) {
  return value_or_obstacle(module.find_syntax(name).and_then([&](const ptx::Function* kernel) {
    return screen::survey(module.syntax(), *kernel);
  }),
                           module);
}

// A multiprocessor has four quarters of 16,384 registers, and gives them to a thread in eights.
u32 registers_for(u64 threads, u32 blocks) {
  const u64 warps_in_quarter = divide_up(divide_up(threads, u64{kWarpSize}) * blocks, u64{4});
  return std::min<u64>(16384 / (warps_in_quarter * kWarpSize) / 8 * 8, kMostRegisters);
}

u32 resident_blocks(CUfunction function, const module::LaunchShape& shape) {
  int blocks = 0;
  WARPSAN_REQUIRE(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function,
                  static_cast<int>(shape.block.volume()), shape.dynamic_shared_bytes);
  return std::max(blocks, 1);
}

CUdeviceptr variable_in(const Owned<CUmodule>& module, const char* name) {
  CUdeviceptr address = 0;
  WARPSAN_REQUIRE(cuModuleGetGlobal, &address, nullptr, module.get(), name);
  return address;
}

// The copy has arrived, whichever stream is used next.
void upload(CUdeviceptr address, const void* bytes, size_t size) {
  if (size == 0) return;
  WARPSAN_REQUIRE(cuMemcpyHtoDAsync, address, bytes, size, CU_STREAM_PER_THREAD);
  WARPSAN_REQUIRE(cuStreamSynchronize, CU_STREAM_PER_THREAD);
}

}  // namespace

std::optional<u64> LoadedImage::ask_driver(const ptx::Variable& variable) const {
  const char* name = variable.name.c_str();
  auto* const find_in_library =
      variable.is_managed ? WARPSAN_REAL(cuLibraryGetManaged) : WARPSAN_REAL(cuLibraryGetGlobal);
  CUdeviceptr address = 0;
  const CUresult result = image_.library != nullptr
                              ? find_in_library(&address, nullptr, image_.library, name)
                              : WARPSAN_REAL(cuModuleGetGlobal)(&address, nullptr, image_.module, name);
  if (result == CUDA_ERROR_NOT_FOUND) return std::nullopt;
  require(result, "cuModuleGetGlobal");
  return address;
}

void LoadedImage::initialise(const ptx::Variable& variable, u64 address) {
  std::vector<u8> bytes = variable.initial;
  bytes.resize(variable.size);
  const std::vector<ptx::Variable>& all = module_.syntax().variables;
  for (const ptx::Relocation& relocation : variable.relocations) {
    const auto target = std::ranges::find(all, relocation.symbol, &ptx::Variable::name);
    if (target == all.end())
      throw Obstacle{{.message = fmt::format("`{}` holds the address of a function", variable.name)}};
    const u64 value = (address_of(*target) + relocation.addend) >> 8 * relocation.first_byte;
    std::memcpy(bytes.data() + relocation.offset, &value, relocation.bytes);
  }
  upload(address, bytes.data(), bytes.size());
}

u64 LoadedImage::address_of(const ptx::Variable& variable) {
  if (const auto known = addresses_.find(variable.name); known != addresses_.end()) return known->second;
  const std::optional<u64> found = ask_driver(variable);
  if (!found && variable.is_extern)
    throw Obstacle{{.message = fmt::format("`{}` is not defined in its PTX", variable.name)}};
  const u64 address = found ? *found : substitutes_.emplace_back(std::max<u64>(variable.size, 1)).address();
  addresses_[variable.name] = address;
  module_.find_variables_at(addresses_);
  if (!found) initialise(variable, address);

  Object::Kind kind =
      variable.space == ptx::Space::kConst ? Object::Kind::kConstant : Object::Kind::kVariable;
  if (variable.is_managed) kind = Object::Kind::kManaged;
  allocations_.add({kind, address, variable.size, source::variable_name(variable.name)}, this);
  return address;
}

Kernel::Kernel(LoadedImage& image, const std::string& name, CUfunction original, const DeviceFacts& device)
    : image_(image),
      original_(original),
      device_(device),
      survey_(survey_of(image.module(), name)),
      most_threads_(attribute_of(original, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)),
      static_shared_bytes_(attribute_of(original, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)) {
  for (const ptx::Variable* variable : survey_.variables)
    variable_addresses_.push_back(image.address_of(*variable));
}

Kernel::ShapeKey Kernel::key_of(const module::LaunchShape& shape) {
  const auto [grid, block, shared, cooperative, cluster] = shape;
  const Dim3 group = cluster.value_or(Dim3());
  return {grid.x,  grid.y,  grid.z, block.x, block.y, block.z, shared, cooperative ? 1U : 0U,
          group.x, group.y, group.z};
}

CachedVerdict* Kernel::find_verdict(const module::LaunchShape& shape) {
  const auto found = verdicts_.find(key_of(shape));
  return found == verdicts_.end() ? nullptr : &found->second;
}

// The limits that are the kernel's own. The instrumented kernel has the others checked by the driver.
bool Kernel::accepts(const module::LaunchShape& shape) const {
  const u64 threads = shape.block.volume();
  if (threads == 0 || threads > most_threads_ || threads != syntax().required_threads.value_or(threads))
    return false;
  return static_shared_bytes_ + shape.dynamic_shared_bytes <= kUsualSharedBytes ||
         shape.dynamic_shared_bytes <=
             attribute_of(original_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
}

InstrumentedKernel& Kernel::instrument(u32 most_registers) {
  const auto [entry, is_new] = instrumented_.try_emplace(most_registers);
  if (!entry->second) throw Obstacle(entry->second.error());
  InstrumentedKernel& loaded = *entry->second;
  if (!is_new) return loaded;
  try {
    screen::InstrumentedPtx instrumented =
        value_or_obstacle(screen::rewrite(module().syntax(), survey_, most_registers), module());
    site_lines_ = std::move(instrumented.site_lines);
    loaded.module = load_ptx(instrumented.ptx, device_.architecture, most_registers);
    loaded.function = function_in(loaded.module, screen::kKernelSymbol);
    loaded.screen = variable_in(loaded.module, screen::kScreenSymbol);
    loaded.static_shared_bytes = attribute_of(loaded.function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    if (!variable_addresses_.empty()) {
      upload(variable_in(loaded.module, screen::kVariablesSymbol), variable_addresses_.data(),
             variable_addresses_.size() * sizeof(u64));
    }
    return loaded;
  } catch (const Obstacle& obstacle) {
    entry->second = tl::unexpected(obstacle);
    throw;
  }
}

void Kernel::allow(InstrumentedKernel& instrumented, const module::LaunchShape& shape) const {
  if (shape.dynamic_shared_bytes > instrumented.allowed_dynamic_bytes) {
    WARPSAN_REQUIRE(cuFuncSetAttribute, instrumented.function,
                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    static_cast<int>(shape.dynamic_shared_bytes));
    instrumented.allowed_dynamic_bytes = shape.dynamic_shared_bytes;
  }
  constexpr CUfunction_attribute kLargeClusters = CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
  if ((shape.cluster || syntax().required_cluster) && attribute_of(original_, kLargeClusters) != 0)
    WARPSAN_REQUIRE(cuFuncSetAttribute, instrumented.function, kLargeClusters, 1);
}

// Cells are quicker in the block's own shared memory, but leave room for fewer blocks.
void Kernel::try_own_shadow_slots(InstrumentedKernel& instrumented, module::LaunchShape shape,
                                  u32 fewest_blocks, LaunchPlan& plan) const {
  // Before Hopper, what the system reserves comes after the dynamic memory, and would move with it.
  const bool would_notice = traits().reads_shared_size || survey_.uses_reserved_shared;
  if (!traits().needs_shadow_slot || would_notice || shape.cluster || syntax().required_cluster) return;
  const u64 bytes =
      alignof(screen::ShadowSlot) + sizeof(screen::ShadowSlot) + plan.cells_per_shadow_slot * sizeof(u64);
  shape.dynamic_shared_bytes += bytes;
  if (instrumented.static_shared_bytes + shape.dynamic_shared_bytes > device_.most_shared_bytes) return;
  allow(instrumented, shape);
  if (resident_blocks(instrumented.function, shape) >= fewest_blocks) plan.own_shadow_slot_bytes = bytes;
}

const LaunchPlan* Kernel::plan(const module::LaunchShape& shape) {
  if (!accepts(shape)) return nullptr;
  module::LaunchShape any_grid = shape;
  any_grid.grid = {};
  if (const auto known = plans_.find(key_of(any_grid)); known != plans_.end()) return &known->second;

  // Blocks that may wait for each other have to be resident together as before, even if registers spill.
  const u32 blocks = resident_blocks(original_, shape);
  const bool keeps_residency = shape.cooperative || traits().may_wait_on_memory;
  // The checks mostly wait for memory, so left to itself the assembler would leave room for too few warps.
  const u32 enough = std::max(align_up(attribute_of(original_, CU_FUNC_ATTRIBUTE_NUM_REGS), 8U) + 32, 64U);
  InstrumentedKernel& instrumented =
      instrument(std::min(enough, registers_for(shape.block.volume(), keeps_residency ? blocks : 1)));
  allow(instrumented, shape);

  // Shared addresses also cover what the system keeps for itself, and any padding between variables.
  const u64 other_bytes = 4096 + 256 * survey_.shared.size();
  const u64 bytes =
      align_up(instrumented.static_shared_bytes + shape.dynamic_shared_bytes + other_bytes, u64{128});
  LaunchPlan plan{.instrumented = &instrumented,
                  .resident_blocks = blocks,
                  .instrumented_resident_blocks = resident_blocks(instrumented.function, shape),
                  .cells_per_shadow_slot = static_cast<u32>(bytes >> traits().log_shared_granule)};
  try_own_shadow_slots(instrumented, shape,
                       keeps_residency ? blocks : divide_up(plan.instrumented_resident_blocks, 2U), plan);
  return &(plans_[key_of(any_grid)] = plan);
}

}  // namespace warpsan::gpu
