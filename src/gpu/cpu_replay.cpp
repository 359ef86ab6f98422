#include "gpu/cpu_replay.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <future>

#include "explore/make_explorer.h"
#include "ptx/limits.h"
#include "run/replay.h"
#include "source/host_stack.h"
#include "support/devices.h"

namespace warpsan::gpu {
namespace {

using End = run::Replay::End;

// Sets a flag once its time is up, unless it is destroyed first.
class Deadline {
 public:
  explicit Deadline(u32 seconds)
      : timer_(std::async(std::launch::async, [this, seconds] {
          has_passed = has_ended_.wait_for(std::chrono::seconds(seconds)) == std::future_status::timeout;
        })) {}
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline() { end_.set_value(); }

  std::atomic<bool> has_passed = false;

 private:
  std::promise<void> end_;
  std::future<void> has_ended_ = end_.get_future();
  std::future<void> timer_;
};

// As near to the real device as a known one comes.
Settings settings_for(Settings settings, const DeviceFacts& device) {
  settings.gpu.is_on = false;
  settings.selection = {};
  settings.architecture = kKnownDevices[0].architecture;
  for (const KnownDevice& known : kKnownDevices) {
    if (known.architecture <= device.architecture) settings.architecture = known.architecture;
  }
  settings.multiprocessors = device.multiprocessors;
  return settings;
}

std::vector<u8> parameters_of(const Launch& launch, const module::KernelSignature& signature) {
  std::vector<u8> bytes(signature.parameter_bytes);
  const u8* buffer = nullptr;
  for (void** entry = launch.extra; entry != nullptr && *entry != CU_LAUNCH_PARAM_END; entry += 2) {
    if (*entry == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<const u8*>(entry[1]);
  }
  for (size_t index = 0; index < signature.parameters.size(); ++index) {
    const auto [offset, size] = signature.parameters[index];
    std::memcpy(bytes.data() + offset, buffer != nullptr ? buffer + offset : launch.arguments[index], size);
  }
  return bytes;
}

bool polls_global_memory(const lower::Program& program) {
  return std::ranges::any_of(program.accesses, [](const lower::Access& access) {
    return access.is_strong() && access.kind != lower::Access::Kind::kStore && access.may_be_global();
  });
}

std::vector<u64> listed_blocks(const screen::Evidence& evidence) {
  std::vector<u64> blocks;
  for (const u32 entry : evidence.blocks) {
    if (entry != 0) blocks.push_back(entry - 1);
  }
  std::ranges::sort(blocks);
  return blocks;
}

[[noreturn]] void refuse_size(u64 bytes) {
  throw Obstacle{
      {.cause = report::Gap::Cause::kLimit,
       .message = fmt::format("it is too large to judge: it uses {} MiB of device memory", bytes >> 20),
       .help = {"run it on a smaller input, or on a host with more memory"}}};
}

}  // namespace

bool ReplayResult::has(report::Kind kind) const {
  return std::ranges::count(findings, kind, &report::Finding::kind) > 0;
}

bool ReplayResult::has_error(std::optional<report::Kind> kind) const {
  return std::ranges::any_of(findings, [&](const report::Finding& finding) {
    return finding.severity == report::Severity::kError && finding.kind == kind.value_or(finding.kind);
  });
}

CpuReplay::CpuReplay(const ScreenedLaunch& screened, const Settings& settings, const DeviceFacts& device,
                     Allocations& allocations, Shadow& shadow, report::Sink& sink)
    : screened_(screened),
      settings_(settings_for(settings, device)),
      allocations_(allocations),
      shadow_(shadow),
      sink_(sink),
      host_stack_(source::capture_host_stack()) {
  if (screened.kernel.traits().uses_textures) {
    throw Obstacle{
        {.message = "it has to be judged, and its textures or surfaces cannot be taken off the GPU",
         .help = {"check it without `--gpu`"}}};
  }
  module::Module& module = screened.kernel.module();
  const Result<const module::Kernel*> lowered =
      module.find_kernel(screened.kernel.syntax().name, settings.vector_target);
  if (!lowered) throw Obstacle{module.gap_for(lowered.error())};
  (*lowered)->registers->assume({});  // the GPU says how many blocks it holds
  const module::LaunchShape shape = screened.launch.shape();
  request_ = {.kernel = *lowered,
              .grid = shape.grid,
              .block = shape.block,
              .dynamic_shared_bytes = static_cast<u32>(shape.dynamic_shared_bytes),
              .cooperative = shape.cooperative,
              .parameters = parameters_of(screened.launch, (*lowered)->signature),
              .cluster = shape.cluster ? shape.cluster : screened.kernel.syntax().required_cluster};
}

void CpuReplay::translate_tensor_maps(std::span<u8> bytes, Objects* targets) const {
  constexpr size_t kAlignment = 64;
  constexpr size_t kBytes = machine::TensorMap::kBytes;
  if (!screened_.kernel.traits().uses_tensor_maps) return;
  for (size_t offset = 0; offset + kBytes <= bytes.size(); offset += kAlignment) {
    const auto found =
        allocations_.tensor_maps.find(std::string_view(reinterpret_cast<char*>(&bytes[offset]), kBytes));
    if (found == allocations_.tensor_maps.end()) continue;
    found->second.encode(bytes.subspan(offset).first<kBytes>());
    if (targets == nullptr) continue;
    for (const Object* object : allocations_.within(found->second.address, 1)) targets->insert(object);
  }
}

// Those that the arguments point to, and that the GPU touched.
CpuReplay::Objects CpuReplay::objects_concerned(bool has_run) {
  Objects objects;
  const auto add = [&](u64 address, u64 bytes) {
    for (const Object* object : allocations_.within(address, bytes)) objects.insert(object);
  };
  translate_tensor_maps(request_.parameters, &objects);
  for (size_t offset = 0; offset + sizeof(u64) <= request_.parameters.size(); offset += sizeof(u64)) {
    u64 word = 0;
    std::memcpy(&word, &request_.parameters[offset], sizeof word);
    if (!has_run) allocations_.adopt(word);
    add(word, 1);
  }
  for (const u64 address : screened_.kernel.variable_addresses()) add(address, 1);
  if (!has_run) return objects;
  for (const auto [begin, end] : shadow_.touched_pages()) add(begin, end - begin);
  return objects;
}

// The GPU does not say what is unwritten, so all counts as defined.
void CpuReplay::rebuild(const Objects& objects, machine::GlobalMemory& memory) {
  for (const Object& freed : allocations_.freed()) memory.place(freed);
  for (const Object* object : objects) {
    memory.place(*object);
    u8* bytes = memory.region_at(object->address)->data;
    shadow_.download(bytes, object->address, object->size);
    translate_tensor_maps({bytes, object->size}, nullptr);
  }
  memory.for_each_region([](machine::Region& region) { region.define_range(0, region.size); });
}

ReplayResult CpuReplay::result_of(const run::Replay& replay, bool is_late) const {
  ReplayResult result{.findings = replay.findings(), .gaps = replay.gaps()};
  if (replay.end() == End::kStuck) {
    result.end = ReplayResult::End::kStuck;
    result.polls_host_memory = replay.awaits_host_memory();
    result.polls_global_memory = polls_global_memory(request_.kernel->program);
  } else if (replay.end() == End::kTrapped) {
    result.end = ReplayResult::End::kTrapped;
  } else if (replay.end() == End::kAbandoned && is_late) {
    result.end = ReplayResult::End::kOutOfTime;
    result.gaps.back() = {
        .cause = report::Gap::Cause::kLimit,
        .message = fmt::format("it is too large to judge in {} s", settings_.gpu.judge_seconds),
        .help = {"run it on a smaller input, or raise `--judge-timeout`"}};
  } else if (replay.end() == End::kAbandoned) {
    result.end = ReplayResult::End::kAbandoned;
  }
  return result;
}

ReplayResult CpuReplay::run_once(const Objects& objects, const std::vector<u64>& blocks) {
  u64 bytes = 0;
  for (const Object* object : objects) bytes += object->size;
  // The checkers need a multiple of it.
  if (bytes > static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) / 8) refuse_size(bytes);
  try {
    Deadline deadline(settings_.gpu.judge_seconds);
    auto device = std::make_unique<machine::Device>(settings_);
    device->model.max_blocks_per_multiprocessor = screened_.plan.resident_blocks;
    rebuild(objects, device->memory);
    request_.chosen_blocks = blocks;
    const run::Replay replay(run::Checkpoint(std::move(device), {request_, host_stack_}),
                             {explore::make_explorer, &sink_, &deadline.has_passed});
    return result_of(replay, deadline.has_passed);
  } catch (const std::bad_alloc&) {
    refuse_size(bytes);
  }
}

// Under its own schedule the machine may reach memory that the GPU did not.
ReplayResult CpuReplay::run_with_enough_memory(const std::vector<u64>& blocks, const Outcome* outcome) {
  ReplayResult replayed = run_once(objects_, blocks);
  const bool gpu_agrees = outcome != nullptr && outcome->suspects(screen::kDropped | screen::kOverrun);
  if (!replayed.has(report::Kind::kInvalidAccess) || gpu_agrees || objects_.size() == allocations_.count())
    return replayed;
  const std::vector<const Object*> all = allocations_.all();
  objects_ = {all.begin(), all.end()};
  return run_once(objects_, blocks);
}

// Any blocks may be the first to run, so what a few of them show by themselves is a real fault. They clear
// the launch only if nothing was suspected of the others, and nothing that the others do can reach them.
ReplayResult CpuReplay::replay(const Outcome* outcome) {
  constexpr u64 kFewBlocks = 256;
  objects_ = objects_concerned(outcome != nullptr);
  const screen::Traits& traits = screened_.kernel.traits();
  const bool may_be_divided = outcome != nullptr && !outcome->has_hung() &&
                              request_.grid.volume() > kFewBlocks && !request_.cooperative &&
                              !request_.cluster && !traits.is_undecided;
  if (!may_be_divided) return run_with_enough_memory({}, outcome);

  const auto replay_part = [&] { return run_with_enough_memory(listed_blocks(outcome->evidence), outcome); };
  if (!traits.has_strong_accesses) {
    ReplayResult part = replay_part();
    const bool is_cleared =
        part.end == ReplayResult::End::kFinished && !outcome->suspects(screen::kOtherBlocks);
    return part.has_error() || is_cleared ? part : run_with_enough_memory({}, outcome);
  }
  ReplayResult whole = run_with_enough_memory({}, outcome);
  if (whole.has_error() || whole.end != ReplayResult::End::kOutOfTime) return whole;
  ReplayResult part = replay_part();
  return part.has_error() ? part : whole;
}

}  // namespace warpsan::gpu
