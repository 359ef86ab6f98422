// The checked process's end of its connection to the `warpsan` command.
#pragma once

#include <memory>

#include "report/diagnostic.h"
#include "report/wire.h"
#include "support/result.h"
#include "support/settings.h"

namespace warpsan::report {

struct Connection {
  Settings settings;
  std::unique_ptr<Sink> sink;  // loses nothing if the process dies
};

// Fails if the process was not started under `warpsan run`.
Result<Connection> connect_to_parent(wire::Variables variables = wire::kSimulatorVariables);

}  // namespace warpsan::report
