// Happens-before as the rulebook states it, with a whole vector clock for each thread and no shortcut. It
// shares no code with the checker that it is compared with.
#pragma once

#include <bitset>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "machine/events.h"

namespace warpsan::testing {

// A thread, an asynchronous operation, a copy or a memset, numbered across the whole run.
using Agent = u32;

// One agent's moment. Its times count from 1.
struct Moment {
  Agent agent = 0;
  u32 time = 0;
  u32 operation = 0;  // the launch, copy or memset that the agent belongs to
};

class Knowledge {
 public:
  bool covers(Moment moment, bool is_load) const;
  void learn(Moment moment);
  // All that an operation has done. Its agents are those from `first` on.
  void learn_operation(u32 operation, Agent first);
  void join(const Knowledge& other);
  void join_loads(const Knowledge& other);
  // What the end of a copy passes on of its issuer's past.
  void join_behind_copy(const Knowledge& other);
  bool has_behind_copy(Moment moment) const { return behind_copies_.reach(moment); }

 private:
  // A time for each agent from `first` on.
  struct Times {
    Agent first = 0;
    std::vector<u32> times;

    bool reach(Moment moment) const;
    void raise(Agent begin, std::span<const u32> others);
    void raise(const Times& other) { raise(other.first, other.times); }
  };

  std::bitset<128> operations_;
  Times all_;
  Times loads_;
  Times behind_copies_;
};

// A byte of global memory, or of one block's shared memory.
struct Location {
  Agent shared_by = 0;  // the block's first thread; 0 for global memory
  u64 address = 0;

  bool operator<(const Location& other) const {
    return std::pair(shared_by, address) < std::pair(other.shared_by, other.address);
  }
};

class ReferenceOrder {
 public:
  ReferenceOrder(bool has_idioms, bool is_lockstep) : has_idioms_(has_idioms), is_lockstep_(is_lockstep) {}

  // Returns the first of `count` new agents that form a block, in a cluster of its own unless one is given.
  Agent start_block(u32 operation, u32 count, const Knowledge& past, std::optional<Agent> cluster);
  // The narrowest scope that has both.
  lower::Scope distance(Agent a, Agent b) const;
  Agent block_of(Agent agent) const { return threads_[agent].block; }
  Moment step(Agent agent) { return {agent, ++threads_[agent].time, threads_[agent].operation}; }
  // All that the agent knows and has done.
  Knowledge past_of(Agent agent) const;
  bool precedes(Moment moment, bool is_load, Agent agent) const;
  // Whether the end of a copy lies on a path from the moment to the agent.
  bool is_behind_copy(Moment moment, Agent agent) const {
    return threads_[agent].known.has_behind_copy(moment);
  }
  // In lockstep: whether the warp is bound to execute the moment first.
  bool ran_before(Moment moment, Agent agent) const;

  void run_together(const std::vector<Agent>& lanes);
  void fence(const std::vector<Agent>& lanes, lower::Fence fence);
  void collective(const std::vector<Agent>& lanes);
  void warp_barrier(const std::vector<Agent>& lanes);
  void arrive(const std::vector<Agent>& lanes, u32 id, bool waits);
  void complete(Agent block, u32 id);

  // For edges that pass through asynchronous operations, mbarriers and a cluster's barrier.
  void learn(Agent agent, Moment moment) { threads_[agent].known.learn(moment); }
  void acquire(Agent agent, const Knowledge& given) { threads_[agent].acquire(given); }
  const Knowledge& fenced_for(Agent agent, lower::Scope scope) const {
    return threads_[agent].fenced.by_distance[static_cast<size_t>(scope)];
  }

  void read_strongly(Agent agent, Location word, const lower::Access& access);
  void write_strongly(Agent agent, Location word, const lower::Access& access);
  void fill_l1(Agent agent, u64 address);
  void drop_l1(Agent agent) { caches_[block_of(agent)].lines.clear(); }
  bool may_be_missing_from_l1(Moment write, Agent reader, u64 address) const;
  void overwrite(Location byte) { published_.erase(byte); }

 private:
  static constexpr std::array kScopes{lower::Scope::kCta, lower::Scope::kCluster, lower::Scope::kGpu};

  // Knowledge on its way to other threads, by how far away they are.
  struct Gift {
    std::array<Knowledge, kScopes.size()> by_distance;

    Knowledge& operator[](lower::Scope distance) { return by_distance[static_cast<size_t>(distance)]; }

    void join(const Gift& other);
  };

  struct Thread {
    Agent block = 0;
    Agent cluster = 0;
    u32 operation = 0;
    u32 time = 0;
    Knowledge known;
    Knowledge acquired;  // the part of that which came through memory
    Gift fenced;         // what its strong writes publish
    std::map<Location, Gift> released;
    std::map<Location, Gift> held;
    Knowledge executed;  // lockstep
    Knowledge settled;   // lockstep: what its fences and collectives have put in memory

    void acquire(const Knowledge& given) {
      known.join(given);
      acquired.join(given);
    }
  };

  struct Phase {
    Knowledge known;
    Knowledge acquired;
    Gift fenced;
    std::vector<Agent> waiting;
  };

  struct L1 {
    Knowledge heard;                 // all that its block has found released to the device
    Knowledge unfenced;              // the part of that which it has acquired without a fence
    std::map<u64, Knowledge> lines;  // what it had heard when it first loaded each
  };

  void give(Phase& phase, Agent agent) const;
  void receive(const Phase& phase);
  void order_in_lockstep(const std::vector<Agent>& lanes);

  bool has_idioms_;
  bool is_lockstep_;
  std::vector<Thread> threads_{1};
  std::map<std::pair<Agent, u32>, Phase> phases_;
  std::map<Location, std::map<Agent, Gift>> published_;  // by the writers' blocks
  std::map<Agent, L1> caches_;                           // by block
  std::map<Location, lower::Scope> last_scopes_;         // of the strong writes
};

}  // namespace warpsan::testing
