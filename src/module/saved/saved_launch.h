// A launch with all that it needs to run by itself, on any machine.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "machine/region.h"
#include "machine/registers.h"
#include "machine/texture.h"
#include "module/fatbin.h"
#include "module/function.h"
#include "source/host_stack.h"
#include "support/settings.h"

namespace warpsan::module {

struct SavedObject {
  machine::Object object;
  std::string bytes;      // none if it is freed
  std::string undefined;  // a bit for each byte, the lowest first; empty if all are defined
};

struct SavedLaunch {
  // Only those that bear on a verdict are kept in a file.
  Settings settings;
  u64 number = 1;  // in its process; a replay token names it
  u64 cycles = 0;  // the device's clock before it

  DeviceCode code;
  std::string kernel;  // mangled
  LaunchShape shape;
  std::optional<machine::RegisterUse> registers;  // none if they could not be counted
  std::string parameters;
  source::HostStack host_stack;

  std::vector<SavedObject> objects;  // by address
  std::map<std::string, u64> variables;
  std::map<u64, machine::Texture> textures;
  u64 heap_bytes = 0;  // in use
  u64 heap_limit = 0;
};

}  // namespace warpsan::module
