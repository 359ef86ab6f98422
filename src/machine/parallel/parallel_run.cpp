#include "machine/parallel/parallel_run.h"

#include "machine/block.h"
#include "machine/parallel/held_writes.h"
#include "machine/parallel/requests.h"

namespace warpsan::machine {
namespace {

constexpr u64 kMostBlocks = 1 << 24;
// A window has room for this many blocks or warps, whichever is more. A wider one keeps the hands busier, but
// falls out of the cache, and lengthens the walk of a look-back.
struct Window {
  u64 blocks;
  u64 warps;
};
constexpr Window kNarrowWindow{64, 512};
constexpr Window kWideWindow{128, 2048};
// After this many rounds of nothing but waiting, the launch may hang, and a serial run has to decide.
constexpr u32 kMostIdleRounds = 16;
constexpr u64 kBlocksBetweenReports = 16;

// Room for one cluster. In a launch that runs in rounds, that is one block.
struct alignas(kCacheLine) Place {
  Outbox outbox;
  Cluster cluster;
  std::unique_ptr<PlaceObserver> observer;
  u32 maker = 0;  // a hand
};

// What a slice came to.
struct Turn {
  bool has_ended = false;
  bool is_idle = false;  // it has nothing to show but waiting
  bool has_whole_operations = false;
  Requests requests;
  u64 cycles = 0;  // that it took, once it has ended
  u64 steps_since_exit = 0;
};

struct alignas(kCacheLine) Seat {
  Turn turn;
  u32 block = 0;
  std::unique_ptr<Place> place;  // null until the block starts, and after it ends
};

struct alignas(kCacheLine) Station {
  std::unique_ptr<Hand> hand;
  std::vector<std::unique_ptr<Place>> spare;
  std::atomic<u64> finished_clusters = 0;
  u64 busy_cycles = 0;
  u64 end_cycles = 0;
};

class ParallelRun {
 public:
  ParallelRun(Launch& launch, const ParallelTerms& terms, ParallelObserver& observer)
      : launch_(launch),
        terms_(terms),
        observer_(observer),
        crew_(launch.device.crew),
        talk_(launch.program),
        snapshot_(talk_.has_strong_loads && talk_.has_strong_writes && !launch.config.cooperative),
        stations_(crew_.size()),
        cluster_size_(launch.config.clustering().blocks()),
        blocks_(launch.config.grid.volume()),
        cycles_(terms.cycles) {}

  bool run() {
    try {
      talk_.has_strong_writes ? run_rounds() : run_independent_blocks();
    } catch (const NeedsSerialRun&) {
      seats_.clear();
      close(false);
      return false;
    }
    free_places();
    const bool stands = observer_.accept();
    if (stands) add_up();
    close(stands);
    return stands;
  }

 private:
  template <typename Visit>
  void for_each_station(const Visit& visit) {
    crew_.for_each(stations_.size(), [&](u32 /*hand*/, u64 index) {
      if (stations_[index].hand != nullptr) visit(stations_[index]);
      return true;
    });
  }

  // Each goes back to its maker, since threads that free each other's memory wait on malloc's locks.
  void free_places() {
    std::vector<std::vector<std::unique_ptr<Place>>> by_maker(stations_.size());
    for (Station& station : stations_) {
      for (std::unique_ptr<Place>& place : std::exchange(station.spare, {}))
        by_maker[place->maker].push_back(std::move(place));
    }
    crew_.for_each(by_maker.size(), [&](u32 /*hand*/, u64 maker) {
      by_maker[maker].clear();
      return true;
    });
  }

  void close(bool keeps_changes) {
    for_each_station([&](Station& station) {
      keeps_changes ? station.hand->shelf.keep_changes() : station.hand->shelf.restore();
      station.spare.clear();
      station.hand.reset();
    });
  }

  void add_up() {
    u64 busy_cycles = 0;
    Device& device = launch_.device;
    for (const Station& station : stations_) {
      if (station.hand != nullptr) launch_.steps += station.hand->launch.steps;
      busy_cycles += station.busy_cycles;
      device.cycles = std::max(device.cycles, station.end_cycles);
    }
    device.cycles = std::max(device.cycles, terms_.cycles + busy_cycles / terms_.capacity);
  }

  Hand& hand_at(u32 index) {
    std::unique_ptr<Hand>& hand = stations_[index].hand;
    if (hand == nullptr) hand = std::make_unique<Hand>(launch_, talk_, snapshot_);
    return *hand;
  }

  std::unique_ptr<Place> take_place(u32 hand) {
    Station& station = stations_[hand];
    if (station.spare.empty()) {
      auto place = std::make_unique<Place>();
      place->maker = hand;
      place->cluster = new_cluster(launch_, 0);
      place->observer = observer_.new_place();
      if (talk_.has_strong_writes) place->outbox.unfinished.resize(launch_.thread_ids.size());
      return place;
    }
    std::unique_ptr<Place> place = std::move(station.spare.back());
    station.spare.pop_back();
    return place;
  }

  void take_turn(u32 index, Seat& seat, u64 turn) {
    Hand& hand = hand_at(index);
    Station& station = stations_[index];
    const bool starts = seat.place == nullptr;
    if (starts) seat.place = take_place(index);
    Place& place = *seat.place;
    Cta& cta = *place.cluster[0];
    hand.outbox = &place.outbox;
    hand.launch.observer = &place.observer->enter(index, turn, false);
    hand.launch.steps_since_exit = seat.turn.steps_since_exit;
    if (starts) start_cluster(hand.launch, place.cluster, seat.block, cycles_);
    finish_held_writes(hand, cta, place.outbox);
    const Slice slice = run_slice(hand.launch, hand.interpreter, place.cluster);
    const bool has_left = has_ended(place.cluster);
    seat.turn = {
        .has_ended = has_left,
        .is_idle = !has_left && cta.held_warps == 0 && !slice.advanced && (slice.waited || !slice.ran),
        .has_whole_operations = place.outbox.has_whole_operations,
        .requests = {place.outbox.requests, place.outbox.queues.data(), seat.block},
        .steps_since_exit = hand.launch.steps_since_exit};
    for (u32 rank = 0; has_left && rank < cluster_size_; ++rank) hand.launch.observer->block_finished(rank);
    if (!place.observer->leave() || hand.launch.failure) throw NeedsSerialRun();
    if (!seat.turn.has_ended) return;

    seat.turn.cycles = end_cycles(cta) - cta.start_cycles;
    station.busy_cycles += seat.turn.cycles * cluster_size_;
    station.end_cycles = std::max(station.end_cycles, end_cycles(cta));
    station.finished_clusters.store(station.finished_clusters + 1, std::memory_order_relaxed);
    station.spare.push_back(std::move(seat.place));
  }

  void report_progress() const {
    u64 finished = 0;
    for (const Station& station : stations_) finished += station.finished_clusters * cluster_size_;
    terms_.progress(finished);
  }

  void run_independent_blocks() {
    crew_.for_each(blocks_ / cluster_size_, [&](u32 hand, u64 cluster) {
      Seat seat{.block = static_cast<u32>(cluster)};
      for (u32 idle_turns = 0; !seat.turn.has_ended;) {
        take_turn(hand, seat, 0);
        idle_turns = seat.turn.is_idle ? idle_turns + 1 : 0;
        expect_progress(idle_turns, seat.turn.steps_since_exit);
      }
      if (hand == 0 && stations_[0].finished_clusters % kBlocksBetweenReports == 0) report_progress();
      return true;
    });
  }

  void expect_progress(u32 idle_turns, u64 steps_since_exit) const {
    if (idle_turns > kMostIdleRounds || steps_since_exit > launch_.device.settings.max_steps)
      throw NeedsSerialRun();
  }

  u64 window() const {
    if (launch_.config.cooperative) return blocks_;
    const Window& room = talk_.has_strong_loads ? kNarrowWindow : kWideWindow;
    const u64 wanted = std::max(room.blocks, room.warps / launch_.thread_ids.size());
    return std::min({wanted, blocks_, terms_.capacity});
  }

  void execute_alone(Place& place, u64 turn) {
    Hand& hand = hand_at(0);
    hand.is_alone = true;
    hand.launch.observer = &place.observer->enter(0, turn, true);
    execute_whole_operations(hand, *place.cluster[0], place.outbox);
    hand.is_alone = false;
    if (!place.observer->leave()) throw NeedsSerialRun();
  }

  void serve(std::span<Seat* const> seats, u64 turn) {
    senders_.clear();
    for (const Seat* seat : seats) {
      if (!seat->turn.requests.all.empty()) senders_.push_back(seat->turn.requests);
      if (!seat->turn.has_whole_operations) continue;
      if (!senders_.empty()) serve_requests(senders_, crew_);
      senders_.clear();
      execute_alone(*seat->place, turn++);
    }
    serve_requests(senders_, crew_);
  }

  // Gives the free seats to the next blocks, and lists the taken ones.
  void fill_seats(std::vector<Seat*>& taken) {
    taken.clear();
    for (Seat& seat : seats_) {
      if (seat.turn.has_ended && next_block_ < blocks_) seat = {.block = next_block_++};
      if (!seat.turn.has_ended) taken.push_back(&seat);
    }
    terms_.progress(next_block_ - taken.size());
  }

  void run_rounds() {
    seats_ = std::vector<Seat>(window());
    for (Seat& seat : seats_) seat.turn.has_ended = true;
    std::vector<Seat*> taken;
    u32 idle_rounds = 0;
    for (u64 turn = 0, ended = seats_.size();; turn += seats_.size() + 1) {
      if (ended > 0) fill_seats(taken);
      if (taken.empty()) return;
      // A hand tends to get the same seats in each round.
      crew_.for_each(seats_.size(), [&](u32 hand, u64 index) {
        if (!seats_[index].turn.has_ended) take_turn(hand, seats_[index], turn);
        return true;
      });
      bool is_idle = true;
      u64 steps_since_exit = 0;
      ended = 0;
      for (const Seat* seat : taken) {
        ended += seat->turn.has_ended ? 1 : 0;
        is_idle &= seat->turn.is_idle;
        steps_since_exit += seat->turn.steps_since_exit;
        cycles_ += seat->turn.cycles / terms_.capacity;
      }
      idle_rounds = is_idle ? idle_rounds + 1 : 0;
      expect_progress(idle_rounds, steps_since_exit);
      serve(taken, turn + 1);
    }
  }

  Launch& launch_;
  const ParallelTerms& terms_;
  ParallelObserver& observer_;
  Crew& crew_;
  Talk talk_;
  Snapshot snapshot_;
  std::vector<Station> stations_;  // by hand
  std::vector<Seat> seats_;
  std::vector<Requests> senders_;
  u32 cluster_size_;
  u64 blocks_;
  u32 next_block_ = 0;
  u64 cycles_;  // when the next block starts
};

}  // namespace

bool is_worth_running_in_parallel(const Launch& launch, u32 fewest_blocks) {
  const u64 blocks = launch.config.grid.volume();
  if (!launch.config.chosen_blocks.empty()) return false;
  if (launch.config.clustering().blocks() > 1 && Talk(launch.program).has_strong_writes) return false;
  // Launches that are stuck or waiting watch memory, and may be what this one waits for.
  return blocks >= fewest_blocks && blocks <= kMostBlocks && launch.device.grids.size() == 1;
}

bool run_in_parallel(Launch& launch, const ParallelTerms& terms, ParallelObserver& observer) {
  return ParallelRun(launch, terms, observer).run();
}

}  // namespace warpsan::machine
