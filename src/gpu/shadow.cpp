#include "gpu/shadow.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "gpu/jit.h"
#include "screen/device_code.h"

namespace warpsan::gpu {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using screen::Evidence;

constexpr u64 kCellBytesInSlot = screen::kPageCells * sizeof(u64);
constexpr u64 kSlotBytes = sizeof(u64) + kCellBytesInSlot + screen::kLargestPageBytes;
constexpr u64 kMarkBytes = screen::kMarksPerSite * screen::SiteField::kValues / 8;
// By then the threads that watch for themselves have left.
constexpr auto kGrace = 1500ms;

// Most launches are short, so this spins at first. Gives CUDA_ERROR_NOT_READY if `gives_up` says so.
CUresult wait_for(CUstream stream, const std::function<bool(Clock::time_point)>& gives_up) {
  const Clock::time_point start = Clock::now();
  for (Clock::time_point next_look = start + 100ms;;) {
    const CUresult result = WARPSAN_REAL(cuStreamQuery)(stream);
    if (result != CUDA_ERROR_NOT_READY) return result;
    const Clock::time_point now = Clock::now();
    if (now - start > 20ms) std::this_thread::sleep_for(100us);
    if (now < next_look) continue;
    if (gives_up(now)) return result;
    next_look = now + 100ms;
  }
}

CUresult wait_at_most(CUstream stream, Clock::duration time) {
  return wait_for(stream, [deadline = Clock::now() + time](Clock::time_point now) { return now > deadline; });
}

Owned<CUstream> new_stream() {
  CUstream stream = nullptr;
  WARPSAN_REQUIRE(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  return Owned<CUstream>(stream);
}

Owned<u32*> new_alarm() {
  void* word = nullptr;
  WARPSAN_REQUIRE(cuMemHostAlloc, &word, sizeof(u32), CU_MEMHOSTALLOC_DEVICEMAP);
  return Owned<u32*>(new (word) u32(0));
}

}  // namespace

bool drain(CUstream stream) {
  const CUresult result = wait_at_most(stream, kLongestQueue);
  if (result != CUDA_ERROR_NOT_READY) require(result, "cuStreamQuery");
  return result == CUDA_SUCCESS;
}

Shadow::Shadow(const DeviceFacts& device, const Allocations& allocations)
    : device_(device),
      allocations_(allocations),
      stream_(new_stream()),
      helpers_(load_ptx(screen::versions_ptx(), device.architecture, kMostRegisters)),
      swap_versions_(function_in(helpers_, "warpsan_swap_versions")),
      alarm_(new_alarm()),
      evidence_(sizeof(Evidence) + kMarkBytes),
      heap_(sizeof(screen::Range)) {
  const screen::Range nothing{~u64{0}, 0};
  evidence_.clear(stream_.get());
  WARPSAN_REQUIRE(cuMemcpyHtoDAsync, heap_.address(), &nothing, sizeof nothing, stream_.get());
  WARPSAN_REQUIRE(cuStreamSynchronize, stream_.get());
  screen_.alarm = reinterpret_cast<u64>(alarm_.get());
  screen_.evidence = evidence_.address();
  screen_.heap = heap_.address();
}

// Twice as many slots as a launch could touch pages, as far as half of the free memory allows.
void Shadow::provide_pages(const screen::Traits& traits, CUstream stream) {
  constexpr u64 kFewestSlots = 16;
  constexpr u64 kBytesForHeap = 8 << 20;
  screen::Pages& pages = screen_.pages;
  pages.log_granule = traits.log_global_granule;
  const u64 bytes = allocations_.bytes() + (traits.uses_heap ? kBytesForHeap : 0);
  const u64 wanted = 2 * ((bytes >> pages.log_page_bytes()) + 2 * allocations_.count()) + kFewestSlots;
  if (wanted > slots_asked_for_) {
    // A program that keeps allocating should not make us do so each time.
    const u64 asked_for = std::max(wanted, slots_asked_for_ * 3 / 2);
    release_memory();
    size_t free = 0;
    size_t total = 0;
    WARPSAN_REQUIRE(cuMemGetInfo, &free, &total);
    const u64 slots = std::max(std::min(asked_for, free / 2 / kSlotBytes), kFewestSlots);
    pages_.reserve(slots * kSlotBytes, stream);
    slots_asked_for_ = asked_for;
  }
  const u64 slots = pages_.bytes() / kSlotBytes;
  pages.slots = std::min(wanted, slots);
  pages.cells = pages_.address();
  pages.saved = pages.cells + slots * kCellBytesInSlot;
  pages.keys = pages.saved + slots * screen::kLargestPageBytes;
}

void Shadow::provide_shadow_slots(const module::LaunchShape& shape, const Kernel& kernel,
                                  const LaunchPlan& plan, CUstream stream) {
  const u64 resident =
      std::min(shape.grid.volume(), u64{plan.instrumented_resident_blocks} * device_.multiprocessors);
  screen_.shadow_slot_count =
      kernel.traits().needs_shadow_slot && plan.own_shadow_slot_bytes == 0 ? 2 * resident : 0;
  screen_.log_shared_granule = kernel.traits().log_shared_granule;
  screen_.cells_per_shadow_slot = plan.cells_per_shadow_slot;
  screen_.dynamic_shared_bytes = shape.dynamic_shared_bytes;
  shadow_slots_.reserve(screen_.shadow_slot_count * sizeof(screen::ShadowSlot), stream);
  shared_cells_.reserve(u64{screen_.shadow_slot_count} * screen_.cells_per_shadow_slot * sizeof(u64), stream);
  screen_.shadow_slots = shadow_slots_.address();
  screen_.shared_cells = shared_cells_.address();
}

void Shadow::list_allocations(CUstream stream) {
  if (listed_version_ == allocations_.version()) return;
  std::vector<screen::Range> ranges;
  for (const Object* object : allocations_.all())
    ranges.push_back({object->address, object->address + object->size});
  const u64 bytes = ranges.size() * sizeof(screen::Range);
  ranges_.reserve(std::bit_ceil(bytes), stream);
  if (bytes != 0) WARPSAN_REQUIRE(cuMemcpyHtoDAsync, ranges_.address(), ranges.data(), bytes, stream);
  screen_.allocations = ranges_.address();
  screen_.allocation_count = ranges.size();
  listed_version_ = allocations_.version();
}

void Shadow::next_epoch(CUstream stream) {
  if (++screen_.pages.epoch < screen::EpochField::kValues) return;
  screen_.pages.epoch = 1;
  pages_.clear(stream);
  shared_cells_.clear(stream);
}

Outcome Shadow::run(const Launch& launch, const Kernel& kernel, const LaunchPlan& plan,
                    const RunOptions& options) {
  CUstream stream = launch.stream();
  provide_pages(kernel.traits(), stream);
  provide_shadow_slots(launch.shape(), kernel, plan, stream);
  list_allocations(stream);
  next_epoch(stream);
  screen_.spin_budget = std::min<u64>(options.stuck_seconds * u64{1'000'000'000} >> 20, ~u32{0} / 2);
  screen_.allows_strays = options.allows_strays ? 1 : 0;
  screen_.is_rerun = options.is_rerun ? 1 : 0;
  screen_.delay_seed = options.delay_seed;
  screen_.delayed_site_count = std::min<u64>(options.delayed_sites.size(), screen::kMostDelayedSites);
  std::copy_n(options.delayed_sites.begin(), screen_.delayed_site_count, screen_.delayed_sites);
  WARPSAN_REQUIRE(cuMemcpyHtoDAsync, plan.instrumented->screen, &screen_, sizeof screen_, stream);

  // A wish for little shared memory would leave room for fewer blocks than the plan has.
  CUlaunchConfig config = launch.config;
  std::vector attributes(config.attrs, config.attrs + config.numAttrs);
  config.numAttrs -= std::erase_if(attributes, [](const CUlaunchAttribute& each) {
    return each.id == CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
  });
  config.attrs = attributes.data();
  config.sharedMemBytes += plan.own_shadow_slot_bytes;
  const CUresult result =
      WARPSAN_REAL(cuLaunchKernelEx)(&config, plan.instrumented->function, launch.arguments, launch.extra);
  if (result != CUDA_SUCCESS) return {Outcome::End::kRefused, result};
  ++runs_in_effect_;
  is_undone_ = false;
  Outcome outcome;
  wait(stream, options.stuck_seconds, outcome);
  if (outcome.end != Outcome::End::kFailed && *alarm_ != 0) collect(kernel, outcome);
  return outcome;
}

void Shadow::wait(CUstream stream, u32 stuck_seconds, Outcome& outcome) {
  u32 progress = 0;
  bool has_started = false;
  Clock::time_point since = Clock::now();
  outcome.result = wait_for(stream, [&](Clock::time_point now) {
    Evidence evidence;
    download(&evidence, evidence_.address(), sizeof evidence);
    has_started = evidence.started_epoch == screen_.pages.epoch;
    if (!has_started) return now - since > kLongestQueue;
    if (progress != evidence.progress) since = now;
    progress = evidence.progress;
    return now - since > std::chrono::seconds(stuck_seconds) + kGrace;
  });
  if (outcome.result == CUDA_ERROR_NOT_READY) {
    outcome.end = has_started ? Outcome::End::kFrozen : Outcome::End::kBlocked;
  } else if (outcome.result != CUDA_SUCCESS) {
    outcome.end = Outcome::End::kFailed;
  }
}

void Shadow::collect(const Kernel& kernel, Outcome& outcome) {
  download(&outcome.evidence, evidence_.address(), sizeof(Evidence));
  std::vector<u8> bits(divide_up(screen::kMarksPerSite * kernel.site_lines().size(), size_t{8}));
  download(bits.data(), evidence_.address() + sizeof(Evidence), bits.size());
  for (u32 mark = 0; mark < 8 * bits.size(); ++mark) {
    if ((bits[mark / 8] >> mark % 8 & 1) != 0) outcome.marks.push_back(mark);
  }
  if (outcome.end == Outcome::End::kFrozen) return;
  evidence_.clear(stream_.get());
  WARPSAN_REQUIRE(cuStreamSynchronize, stream_.get());
  *alarm_ = 0;
}

void Shadow::download(void* bytes, u64 address, u64 size) {
  if (size == 0) return;
  WARPSAN_REQUIRE(cuMemcpyAsync, reinterpret_cast<CUdeviceptr>(bytes), address, size, stream_.get());
  WARPSAN_REQUIRE(cuStreamSynchronize, stream_.get());
}

// A frozen kernel may leave no room for another, so the wait is bounded.
void Shadow::run_on_pages(CUfunction function, u64 further_argument) {
  constexpr u32 kThreads = 128;
  std::array<void*, 2> arguments{&screen_.pages, &further_argument};
  WARPSAN_REQUIRE(cuLaunchKernel, function, screen_.pages.slots, 1, 1, kThreads, 1, 1, 0, stream_.get(),
                  arguments.data(), nullptr);
  require(wait_at_most(stream_.get(), 10s), "cuStreamQuery");
}

void Shadow::undo() {
  if (is_undone_) return;
  run_on_pages(swap_versions_, 0);
  is_undone_ = true;
  --runs_in_effect_;
}

void Shadow::redo() {
  if (!is_undone_) return;
  run_on_pages(swap_versions_, 0);
  is_undone_ = false;
  ++runs_in_effect_;
}

u64 Shadow::digest_changes() {
  const u64 place = evidence_.address() + offsetof(Evidence, digest);
  WARPSAN_REQUIRE(cuMemsetD8Async, place, 0, sizeof(u64), stream_.get());
  run_on_pages(function_in(helpers_, "warpsan_digest_changes"), place);
  u64 digest = 0;
  download(&digest, place, sizeof digest);
  return digest;
}

std::vector<screen::Range> Shadow::touched_pages() {
  const screen::Pages& pages = screen_.pages;
  std::vector<u64> keys(pages.slots);
  download(keys.data(), pages.keys, keys.size() * sizeof(u64));
  std::vector<screen::Range> ranges;
  for (const u64 key : keys) {
    const u64 begin = pages.address_of(key);
    if (pages.is_current(key)) ranges.push_back({begin, begin + (u64{1} << pages.log_page_bytes())});
  }
  return ranges;
}

bool Shadow::holds(u64 address) const {
  const std::array buffers{&evidence_, &heap_, &ranges_, &pages_, &shadow_slots_, &shared_cells_};
  return std::ranges::any_of(
      buffers, [&](const DeviceBuffer* each) { return address - each->address() < each->bytes(); });
}

void Shadow::fail(CUstream stream) {
  WARPSAN_REQUIRE(cuLaunchKernel, function_in(helpers_, "warpsan_fail"), 1, 1, 1, 1, 1, 1, 0, stream, nullptr,
                  nullptr);
}

bool Shadow::release_memory() {
  const bool had_any = pages_.bytes() + shared_cells_.bytes() != 0;
  pages_ = {};
  shared_cells_ = {};
  slots_asked_for_ = 0;
  return had_any;
}

}  // namespace warpsan::gpu
