// The simulated device with its checkers. It runs what it is given at once; streams decide when that is.
// Not thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "machine/awaited_memory.h"
#include "machine/device.h"
#include "machine/texture.h"
#include "module/fatbin.h"
#include "module/launch_request.h"
#include "order/operation.h"
#include "report/diagnosis/host_state.h"
#include "report/diagnostic.h"
#include "run/exploration.h"
#include "support/dim3.h"
#include "support/settings.h"

namespace warpsan::module {
class Module;
struct SavedLaunch;
}  // namespace warpsan::module

namespace warpsan::run {

class Pools;

enum class MemoryKind : u8 {
  kDevice,  // not mapped in the host; undefined when fresh
  kPinned,  // these two have the same address on the host and the device
  kManaged,
};

struct Allocation {
  u64 address = 0;
  u64 size = 0;
  MemoryKind kind = MemoryKind::kDevice;
  bool is_variable = false;
  bool is_on_heap = false;
};

// What a memset repeats.
struct Filler {
  u32 value = 0;
  u32 bytes = 1;

  u8 at(u64 address) const { return value >> 8 * (address % bytes); }
};

enum class LaunchState : u8 {
  kFinished,
  kStuck,         // it can go on only if something else changes memory or leaves the device
  kYielded,       // it is busy waiting: run other ready work first, if there is any, then run it again
  kTrapped,       // `trap`
  kAssertFailed,  // the message has been printed
  kAbandoned,     // a limit or an unsupported instruction, which has been reported
};

class Launch {
 public:
  virtual ~Launch() = default;

  // Runs until the state is one of the above. Cheap on a launch that is still stuck.
  virtual LaunchState run() = 0;
  // Grows whenever `run` executes anything.
  virtual u64 steps() const = 0;
  // Whether a stuck launch is watching memory that the host can write with no CUDA call.
  virtual bool waits_on_host_memory() const = 0;
  // What a stuck launch is watching, and what one that has yielded may be waiting on.
  virtual machine::AwaitedMemory awaited_memory() const = 0;
  virtual machine::AwaitedMemory polled_memory() const = 0;
  // The virtual time since it started.
  virtual u64 nanoseconds() const = 0;
  // Reports the waits of a stuck launch, once nothing else can end them.
  virtual void report_deadlock(const report::HostState& host) = 0;
  // The launch will not go on, so the checkers report all that they have.
  virtual void finish_checking() = 0;
  // The instruction at which a launch trapped or failed its assertion.
  virtual source::SourceLocation failure_site() const = 0;
};

class HostMemory;

class Simulator {
 public:
  Simulator(const Settings& settings, report::Sink& sink, ExplorationFactory* make_exploration);
  ~Simulator();

  const machine::DeviceModel& device() const;
  HostMemory& host_memory();

  // These two report their own errors to the sink, and return null after one.
  // Loading allocates and initialises the module's variables.
  module::Module* load_module(module::DeviceCode code);
  const module::Kernel* find_kernel(module::Module& module, std::string_view name,
                                    const order::HostStack& caller);
  static std::optional<Allocation> find_variable(const module::Module& module, std::string_view name);

  // Nothing if the device is full. `call` is "cudaMalloc" or the like.
  std::optional<u64> allocate(u64 size, MemoryKind kind, std::string call, order::HostStack host_stack);
  // Makes the host's own memory pinned. It is aligned to 16 bytes, and overlaps no allocation.
  void adopt(u64 address, u64 size, std::string call, order::HostStack host_stack, bool is_read_only);
  // Brings a freed allocation of the device back, undefined.
  void revive(u64 address);
  // `address` is the start of a live allocation.
  void free(u64 address, order::HostStack host_stack);
  // The live allocation or variable that contains the address.
  std::optional<Allocation> find_allocation(u64 address) const;
  u64 allocated_bytes() const;
  void set_heap_limit(u64 bytes);
  // Also restores its usual limit.
  void empty_heap(const order::HostStack& host_stack);
  std::unordered_map<u64, machine::Texture>& textures();
  Pools& pools();

  // Each range lies within one allocation, or else is ordinary host memory. An operation may make several
  // calls, one for each row, say.
  void copy(const order::Operation& operation, u64 to, u64 from, u64 size);
  void fill(const order::Operation& operation, u64 to, Filler value, u64 size);
  // The operation starts or ends an allocation's life, and so races with any access that is not ordered with
  // it.
  void claim(const order::Operation& operation, u64 address);

  // For a device that has done nothing yet. It reports an error to the sink, and then gives nothing.
  std::optional<module::LaunchRequest> restore(const module::SavedLaunch& launch);
  // The request is valid for the device. Destroying the launch frees its multiprocessors.
  std::unique_ptr<Launch> start(const order::Operation& operation, const module::LaunchRequest& request);

  // Every operation still to run is ordered after all of `past`, so their accesses can be forgotten.
  void settle(const order::StreamClock& past);

  // What device `printf` has written since the last call.
  std::string take_output();
  // Virtual time, which advances as instructions run.
  u64 nanoseconds() const;
  // Fills in those that it keeps.
  void add_totals(report::Totals& totals) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warpsan::run
