// The groups in which one block's threads commit their copies, and its warpgroups their products.
#pragma once

#include <map>

#include "check/vocabulary.h"

namespace warpsan::check {

// Operations that matter only while some table still has them.
class AsyncOpList {
 public:
  void add(const std::shared_ptr<AsyncOp>& async_op);
  // Keeps those for which `visit` returns true.
  void sift(const std::function<bool(const std::shared_ptr<AsyncOp>&)>& visit);

 private:
  std::vector<std::weak_ptr<AsyncOp>> async_ops_;
};

class Groups {
 public:
  struct Products {
    struct Issue {
      Where where;
      u32 group = 0;
    };

    u32 issued = 0;
    Where last_issue;
    bool has_uncommitted = false;
    u32 commits = 0;
    u32 ended = 0;  // groups, as far as this warp's waits say
    Pc last_wait = lower::kNone;
    u32 commits_at_last_wait = 0;
    bool had_uncommitted_at_last_wait = false;
    std::map<u32, Issue> latest;  // by matrix operation
  };

  void start(u32 warps);
  const Products& products(u32 warp) const { return warps_[warp].products; }

  void add_copy(const std::shared_ptr<AsyncOp>& async_op);
  void add_product(AsyncOp& async_op, u32 matrix);
  void commit(const Where& where, lower::Queue queue, BlockOrder& order);
  void wait(const Where& where, const lower::Async& op, BlockOrder& order);
  // The bulk copies whose sources no wait has freed.
  void for_each_pending_store(const std::function<void(const AsyncOp&)>& visit);
  // With a warp of the warpgroup that has issued fewer, or does not exist.
  void for_each_partial_product(const std::function<void(const Where&, u32 absent)>& visit) const;

 private:
  struct Copies {
    Lanes commits{};
    AsyncOpList open;
    AsyncOpList freed;  // those that only have their targets left
  };

  struct Warp {
    std::array<Copies, 2> copies;  // by queue
    std::vector<std::shared_ptr<const AsyncOp>>
        stores;  // bulk copies that may still be reading their sources
    Products products;
  };

  void wait_for_products(const Where& where, u32 pending, BlockOrder& order);

  std::vector<Warp> warps_;
  // By warpgroup and group: what its warps had loaded and acquired when they committed it.
  std::vector<std::map<u32, Clock>> committed_;
};

}  // namespace warpsan::check
