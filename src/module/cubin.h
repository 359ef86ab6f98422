// What machine code says about the registers of its kernels.
#pragma once

#include <map>
#include <string>

#include "machine/registers.h"

namespace warpsan::module {

using RegisterTable = std::map<std::string, machine::RegisterUse, std::less<>>;  // by mangled name

// Empty if the cubin cannot be read.
RegisterTable read_registers(std::string cubin);

}  // namespace warpsan::module
