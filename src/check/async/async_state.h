// How far a launch's asynchronous work has been committed and waited for. The cause of a race is read from
// it.
#pragma once

#include <deque>

#include "check/async/groups.h"
#include "check/async/mbarriers.h"

namespace warpsan::check {

struct AsyncState {
  Mbarriers mbarriers;
  std::deque<Groups> groups;  // by block slot
};

}  // namespace warpsan::check
