// All of a module that one kernel can reach, and what the screen has to know of it in advance.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/syntax.h"
#include "screen/layout.h"
#include "support/result.h"

namespace warpsan::screen {

inline constexpr std::string_view kAllocate = "malloc";
inline constexpr std::string_view kPrint = "vprintf";
inline constexpr std::string_view kFailAssertion = "__assertfail";

struct Traits {
  bool is_undecided = false;  // it has instructions that the screen does not follow
  bool has_unseen_writes = false;
  bool uses_textures = false;
  bool uses_tensor_maps = false;
  bool uses_heap = false;
  bool reaches_peers = false;  // the shared memory of other blocks
  bool needs_shadow_slot = false;
  bool reads_shared_size = false;
  bool may_wait_on_memory = false;
  bool has_strong_accesses = false;  // that may be to global memory
  // A granule is as wide as the narrowest write.
  u32 log_global_granule = kLogLargestGranule;
  u32 log_shared_granule = kLogLargestGranule;
};

struct Survey {
  Traits traits;
  std::vector<const ptx::Function*> functions;  // the kernel first; the system's have no body
  std::vector<const ptx::Variable*> variables;  // global and constant
  std::vector<const ptx::Variable*> shared;     // of the module and of the functions
  bool uses_reserved_shared = false;
  // For a name in the module, its place in one of the lists.
  std::unordered_map<std::string_view, u32> function_indices;
  std::unordered_map<std::string_view, u32> variable_indices;
  std::unordered_map<std::string_view, const ptx::Variable*> shared_by_name;

  // The shared variable that an operand of this function names, or null.
  const ptx::Variable* shared_variable(const ptx::Function& function, const ptx::Operand& operand) const;
};

// Fails on what cannot be rewritten. The result refers to the module.
Result<Survey> survey(const ptx::Module& module, const ptx::Function& kernel);

// For each register, the one shared or local variable that it may hold an address in, or null.
std::vector<const ptx::Variable*> find_origins(const Survey& survey, const ptx::Function& function);

}  // namespace warpsan::screen
