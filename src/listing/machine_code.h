// Reads what `nvdisasm --print-code --print-line-info-inline` prints. The instructions stay NVIDIA's text.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "report/diagnostic.h"

namespace warpsan::listing {

struct MachineInstruction {
  std::vector<std::string> labels;
  std::string offset;  // in hexadecimal
  std::string text;
  source::Stack source;  // empty if it is that of the instruction before, or unknown
};

struct MachineCode {
  std::string origin;  // "ptxas"
  std::string target;  // "sm_90"
  // By symbol. A function that ptxas has compiled together with its kernel is part of that.
  std::map<std::string, std::vector<MachineInstruction>> functions;
};

MachineCode read_machine_code(std::string_view disassembly);

}  // namespace warpsan::listing
