#include "reference_order.h"

#include <algorithm>

namespace warpsan::testing {

bool Knowledge::Times::reach(Moment moment) const {
  return moment.agent - first < times.size() && moment.time <= times[moment.agent - first];
}

void Knowledge::Times::raise(Agent begin, std::span<const u32> others) {
  if (others.empty()) return;
  if (times.empty()) first = begin;
  if (begin < first) times.insert(times.begin(), std::exchange(first, begin) - begin, 0);
  times.resize(std::max(times.size(), begin - first + others.size()));
  const std::span<u32> own = std::span(times).subspan(begin - first);
  std::ranges::transform(others, own, own.begin(), [](u32 a, u32 b) { return std::max(a, b); });
}

bool Knowledge::covers(Moment moment, bool is_load) const {
  return operations_.test(moment.operation) || all_.reach(moment) || (is_load && loads_.reach(moment));
}

void Knowledge::learn(Moment moment) { all_.raise(moment.agent, {&moment.time, 1}); }

void Knowledge::learn_operation(u32 operation, Agent first) {
  operations_.set(operation);
  for (Times* known : {&all_, &loads_, &behind_copies_})
    known->times.resize(std::min<size_t>(known->times.size(), first - std::min(first, known->first)));
}

// An operation is known whole only from a launch's start or through memory, and a collective shares both.
void Knowledge::join_loads(const Knowledge& other) {
  loads_.raise(other.all_);
  loads_.raise(other.loads_);
}

void Knowledge::join_behind_copy(const Knowledge& other) {
  join_loads(other);
  behind_copies_.raise(other.all_);
  behind_copies_.raise(other.behind_copies_);
}

void Knowledge::join(const Knowledge& other) {
  behind_copies_.raise(other.behind_copies_);
  operations_ |= other.operations_;
  all_.raise(other.all_);
  loads_.raise(other.loads_);
}

void ReferenceOrder::Gift::join(const Gift& other) {
  for (size_t index = 0; index < by_distance.size(); ++index)
    by_distance[index].join(other.by_distance[index]);
}

Agent ReferenceOrder::start_block(u32 operation, u32 count, const Knowledge& past,
                                  std::optional<Agent> cluster) {
  const Agent first = threads_.size();
  threads_.resize(
      first + count,
      {.block = first, .cluster = cluster.value_or(first), .operation = operation, .known = past});
  return first;
}

lower::Scope ReferenceOrder::distance(Agent a, Agent b) const {
  if (threads_[a].block == threads_[b].block) return lower::Scope::kCta;
  return threads_[a].cluster == threads_[b].cluster ? lower::Scope::kCluster : lower::Scope::kGpu;
}

Knowledge ReferenceOrder::past_of(Agent agent) const {
  Knowledge past = threads_[agent].known;
  past.learn({agent, threads_[agent].time});
  return past;
}

bool ReferenceOrder::precedes(Moment moment, bool is_load, Agent agent) const {
  return moment.agent == agent || threads_[agent].known.covers(moment, is_load);
}

bool ReferenceOrder::ran_before(Moment moment, Agent agent) const {
  return threads_[agent].executed.covers(moment, false);
}

void ReferenceOrder::run_together(const std::vector<Agent>& lanes) {
  if (!is_lockstep_) return;
  Knowledge executed;
  Knowledge settled;
  for (const Agent lane : lanes) {
    executed.join(threads_[lane].executed);
    executed.learn({lane, threads_[lane].time});
    settled.join(threads_[lane].settled);
  }
  for (const Agent lane : lanes) {
    threads_[lane].executed = executed;
    threads_[lane].settled = settled;
    threads_[lane].known.join(settled);
  }
}

void ReferenceOrder::order_in_lockstep(const std::vector<Agent>& lanes) {
  if (!is_lockstep_) return;
  run_together(lanes);
  Knowledge known = threads_[lanes[0]].executed;
  for (const Agent lane : lanes) known.join(threads_[lane].known);
  for (const Agent lane : lanes) threads_[lane].settled = threads_[lane].known = known;
}

void ReferenceOrder::fence(const std::vector<Agent>& lanes, lower::Fence fence) {
  for (const Agent lane : lanes) {
    for (auto& [word, gift] : threads_[lane].held) {
      for (const lower::Scope distance : kScopes) {
        if (fence.acquires && distance <= fence.scope) threads_[lane].acquire(gift[distance]);
      }
    }
  }
  if (fence.acquires && fence.scope == lower::Scope::kGpu) drop_l1(lanes[0]);
  order_in_lockstep(lanes);
  for (const Agent lane : lanes) {
    for (const lower::Scope distance : kScopes) {
      if (fence.releases && distance <= fence.scope) threads_[lane].fenced[distance].join(past_of(lane));
    }
  }
}

void ReferenceOrder::collective(const std::vector<Agent>& lanes) {
  order_in_lockstep(lanes);
  if (!has_idioms_) return;
  Knowledge passed;
  for (const Agent lane : lanes) {
    passed.join(threads_[lane].acquired);
    passed.join_loads(past_of(lane));
  }
  for (const Agent lane : lanes) threads_[lane].acquire(passed);
}

void ReferenceOrder::give(Phase& phase, Agent agent) const {
  phase.known.join(past_of(agent));
  phase.acquired.join(threads_[agent].acquired);
  if (has_idioms_) phase.fenced.join(threads_[agent].fenced);
}

void ReferenceOrder::receive(const Phase& phase) {
  for (const Agent agent : phase.waiting) {
    threads_[agent].known.join(phase.known);
    threads_[agent].acquired.join(phase.acquired);
    threads_[agent].fenced.join(phase.fenced);
  }
}

void ReferenceOrder::warp_barrier(const std::vector<Agent>& lanes) {
  order_in_lockstep(lanes);
  Phase phase{.waiting = lanes};
  for (const Agent lane : lanes) give(phase, lane);
  receive(phase);
}

void ReferenceOrder::arrive(const std::vector<Agent>& lanes, u32 id, bool waits) {
  order_in_lockstep(lanes);
  Phase& phase = phases_[{block_of(lanes[0]), id}];
  for (const Agent lane : lanes) give(phase, lane);
  if (waits) phase.waiting.insert(phase.waiting.end(), lanes.begin(), lanes.end());
}

void ReferenceOrder::complete(Agent block, u32 id) { receive(std::exchange(phases_[{block, id}], {})); }

void ReferenceOrder::read_strongly(Agent agent, Location word, const lower::Access& access) {
  Thread& thread = threads_[agent];
  Gift& held = thread.held[word];
  const bool is_idiom = has_idioms_ && (access.is_volatile || access.atomic.is_bare) && access.observes();
  for (auto& [block, gift] : published_[word]) {
    const lower::Scope apart = distance(block, agent);
    if (apart <= std::min(access.scope, last_scopes_[word])) held[apart].join(gift[apart]);
    if (word.shared_by != 0 || std::min(access.scope, last_scopes_[word]) != lower::Scope::kGpu) continue;
    caches_[thread.block].heard.join(gift[lower::Scope::kGpu]);
    if (is_idiom) caches_[thread.block].unfenced.join(gift[lower::Scope::kGpu]);
  }
  if (!access.acquires() && !is_idiom) return;
  for (const lower::Scope apart : kScopes) {
    if (apart <= access.scope) thread.acquire(held[apart]);
  }
}

void ReferenceOrder::fill_l1(Agent agent, u64 address) {
  L1& cache = caches_[block_of(agent)];
  cache.lines.try_emplace(address / 128, cache.heard);
}

bool ReferenceOrder::may_be_missing_from_l1(Moment write, Agent reader, u64 address) const {
  const L1& cache = caches_.at(block_of(reader));
  return distance(write.agent, reader) == lower::Scope::kGpu && cache.unfenced.covers(write, false) &&
         !cache.lines.at(address / 128).covers(write, false);
}

void ReferenceOrder::write_strongly(Agent agent, Location word, const lower::Access& access) {
  Thread& thread = threads_[agent];
  Gift& released = thread.released[word];
  Gift gift;
  for (const lower::Scope apart : kScopes) {
    if (apart > access.scope) continue;
    if (access.releases()) released[apart].join(past_of(agent));
    gift[apart] = thread.fenced[apart];
    gift[apart].join(released[apart]);
  }
  const lower::Scope narrowest = std::min(access.scope, last_scopes_[word]);
  std::erase_if(published_[word],
                [&](const auto& entry) { return distance(entry.first, agent) > narrowest; });
  published_[word][thread.block].join(gift);
  last_scopes_[word] = access.scope;
}

}  // namespace warpsan::testing
