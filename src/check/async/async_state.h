// How far a launch's asynchronous work has been committed and waited for. The cause of a race is read from
// it.
#pragma once

#include <deque>

#include "check/async/groups.h"
#include "check/async/mbarriers.h"
#include "check/tmem/tmem_progress.h"

namespace warpsan::check {

struct AsyncState {
  Mbarriers mbarriers;
  std::deque<Groups> groups;      // by block slot
  std::deque<TmemProgress> tmem;  // likewise, if the kernel uses tensor memory
};

}  // namespace warpsan::check
