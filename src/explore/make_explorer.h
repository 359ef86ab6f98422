#pragma once

#include "run/exploration.h"

namespace warpsan::explore {

// A run::ExplorationFactory.
std::unique_ptr<run::Exploration> make_explorer(run::CheckedDevice& device);

}  // namespace warpsan::explore
