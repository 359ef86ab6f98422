// Protects the pages of pinned, registered and managed memory against the host accesses that could race.
//
// A page is held from when work touches it until the host knows that work to be over. While issued work has
// yet to run, nobody knows what it will touch, and so all such memory is held.
//
// The device reaches allocations through a second mapping. Registered memory has only the program's own, so
// it is opened while the simulator works, and stays open while a launch is unfinished. Its *edges*, the pages
// that it shares with other data, may also hold warpsan's heap, and are open whenever the call lock is held.
// A copy of their bytes shows what was written unseen.
//
// Where it cannot protect a page it misses accesses, and never invents one. Methods need the call lock,
// unless they say otherwise.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "host/lifetime.h"
#include "host/protected_pages.h"
#include "run/host_memory.h"

namespace warpsan::cuda {

// It has its pages to itself, so that no edge covers it.
class alignas(host::kPageBytes) HostPages {
 public:
  using Range = host::Range;

  explicit HostPages(run::Simulator& simulator) : simulator_(simulator) { edges_.suspend(); }

  void add_allocation(Range bytes);
  // `allocation` is where the simulator has it begin. `before_release` is as for host::Lifetime.
  void add_registration(u64 allocation, Range bytes, std::function<void()> before_release);
  // For memory that has been freed or unregistered.
  void remove(u64 allocation);

  // Holds the pages of the work that has run since the last call, unless `known` has it.
  void hold_new(const order::StreamClock& known);
  void release(const order::StreamClock& known);
  void hold_everything(bool holds);
  bool holds_everything() const { return holds_.contains(kEverything); }
  void release_all();
  bool is_holding() const { return !holds_.empty(); }
  // For as long as a system call may use the bytes.
  void exempt(Range bytes, bool is_exempt);
  // Until more work touches the page.
  void open(u64 address);

  // The first comes right after the call lock is taken, and the last right before it is let go.
  void open_edges();
  void open_registrations();
  void protect_again(bool includes_registrations);
  // Until the call lock is let go. It is safe in a signal handler, and returns whether any page was
  // protected.
  bool open_for_now(Range bytes);
  // In the child of a fork.
  void open_for_good();

  bool forbids(u64 address, bool writes) const;
  bool is_edge(u64 address) const { return edges_.forbids(address, true); }
  bool is_registered(u64 address) const;
  bool has_registrations() const { return !registrations_.empty(); }
  // Visits the parts of the range that lie in allocations or registrations, with their allocations.
  void for_each_part(Range bytes, const std::function<void(Range part, u64 allocation)>& visit) const;
  void for_each_registration(const std::function<void(u64 allocation)>& visit) const;
  // Where the bytes can be read and written now. They may be any of the program's.
  u8* reach(Range bytes);

  // The runs of bytes in held edges that have changed since `protect_again`.
  void for_each_unseen_write(const std::function<void(Range bytes)>& visit);
  void note_seen_write(Range bytes);

  // These need no lock.
  bool may_be_allocated(Range bytes) const { return allocated_bounds_.overlaps(bytes); }
  bool may_be_registered(Range bytes) const { return registered_bounds_.overlaps(bytes); }
  bool has_protected_registrations() const { return has_protected_registrations_; }
  // It grows whenever a page is opened.
  u64 openings() const { return openings_; }

 private:
  static constexpr u32 kEverything = ~u32{0};  // in place of a stream's number
  static constexpr size_t kMostProtectedEdges = 256;

  struct Registration {
    Range bytes;
    std::unique_ptr<host::Lifetime> lifetime;
    bool is_writable = false;
    u32 holds = 0;

    std::array<Range, 2> edges() const;
  };

  struct Hold {
    u64 count = 0;  // of its stream's operations, once it has ended
    u64 allocation = 0;
    Range bytes;
    bool writes = false;
  };

  struct Snapshot {
    Range bytes;
    std::vector<u8> values;
  };

  void add_hold(u32 stream, const Hold& hold);
  void apply(const Hold& hold, bool adds);
  void take_snapshots();

  run::Simulator& simulator_;
  host::ProtectedPages allocated_;
  host::ProtectedPages registered_;
  host::ProtectedPages edges_;
  std::map<u64, Registration> registrations_;  // by allocation
  std::map<u32, std::deque<Hold>> holds_;      // by stream
  std::map<u64, u32> writers_;                 // by allocation
  std::vector<Snapshot> snapshots_;
  bool needs_snapshots_ = false;
  bool has_new_edges_ = false;
  std::array<std::pair<Range, int>, kMostProtectedEdges> protected_edges_{};
  size_t protected_edge_count_ = 0;
  std::array<u64, kMostProtectedEdges> opened_edges_{};
  size_t opened_edge_count_ = 0;

  host::Bounds allocated_bounds_;
  host::Bounds registered_bounds_;
  std::atomic<bool> is_open_for_now_ = false;
  std::atomic<bool> has_protected_registrations_ = false;
  std::atomic<u64> openings_ = 0;
};

}  // namespace warpsan::cuda
