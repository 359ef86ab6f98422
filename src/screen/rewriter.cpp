// A thread keeps its stamp and its block's shadow slot in registers. Across a call of the program's own, the
// stamp travels through a word of local memory, since a function may have only one result.
#include "screen/rewriter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>

#include "screen/device_code.h"
#include "screen/loops.h"
#include "screen/printer.h"
#include "screen/roles.h"

namespace warpsan::screen {
namespace {

using Kind = ptx::Operand::Kind;

constexpr std::string_view kFurtherParameters =
    ".param .b64 home, .param .b32 shadow_slot, .param .b32 calls";
constexpr u32 kPassesBetweenWatches = 256;

std::string_view further_parameters(const ptx::Function& function) {
  return function.has_body && !function.is_kernel ? kFurtherParameters : "";
}

// Stands for `malloc` where the kernel calls that.
constexpr std::string_view kAllocator = R"(
.func (.param .b64 result) warpsan_malloc(.param .b64 size) {
.reg .b64 %size, %block;
ld.param.b64 %size, [size];
call (%block), malloc, (%size);
call warpsan_widen_heap, (%block, %size);
st.param.b64 [result], %block;
ret;
}
)";

bool is_copied(Role role) {
  return role == Role::kNone || role == Role::kTexture || role == Role::kUndecided ||
         role == Role::kUnseenWrite;
}

class FunctionRewriter {
 public:
  FunctionRewriter(const Survey& survey, const ptx::Function& function, InstrumentedPtx& instrumented)
      : survey_(survey),
        function_(function),
        instrumented_(instrumented),
        out_(survey, function, instrumented.ptx),
        origins_(find_origins(survey, function)) {}

  void write(std::string_view directives) {
    out_.line("{}{}\n{{", out_.signature(further_parameters(function_)), directives);
    out_.declare_registers_and_variables();
    out_.line(".reg .b64 %stamp, %home, %watch, %address;");
    out_.line(".reg .b32 %shadow_slot, %calls, %passes, %shared_end, %offset, %begin, %bytes, %word;");
    out_.line(".reg .pred %flag;");
    write_start();
    write_body();
    write_return();
    out_.line("}}");
  }

 private:
  bool has_calls() const { return std::ranges::count(survey_.functions, true, &ptx::Function::has_body) > 1; }

  u32 new_site(const ptx::Instruction& instruction) {
    instrumented_.site_lines.push_back(instruction.line);
    return instrumented_.site_lines.size() - 1;
  }

  void write_start() {
    if (function_.is_kernel) {
      out_.line("call (%stamp), warpsan_start, ();");
      out_.line("mov.u32 %shadow_slot, 0; mov.u32 %calls, 0;");
      if (has_calls()) out_.line(".local .b64 home; mov.u64 %home, home;");
    } else {
      out_.line(
          "ld.param.b64 %home, [home]; ld.param.b32 %shadow_slot, [shadow_slot]; ld.param.b32 %calls, "
          "[calls];");
      out_.line("ld.local.b64 %stamp, [%home];");
    }
    out_.line("mov.u32 %passes, 0; mov.u64 %watch, 0;");
    out_.line("mov.u32 %shared_end, {};", survey_.uses_reserved_shared ? "%reserved_smem_offset_end" : "0");
    for (const ptx::Variable* variable : survey_.shared) {
      write_bounds(variable);
      out_.line("add.u32 %word, %begin, %bytes; max.u32 %shared_end, %shared_end, %word;");
    }
    if (function_.is_kernel && survey_.traits.needs_shadow_slot) {
      out_.line("mov.u32 %word, warpsan_dynamic; max.u32 %word, %word, %shared_end;");
      out_.line("call (%shadow_slot), warpsan_take_shadow_slot, (%word);");
    }
  }

  void write_bounds(const ptx::Variable* shared) {
    if (shared == nullptr) return out_.line("mov.u32 %begin, 0; mov.u32 %bytes, -1;");
    out_.line("mov.u32 %begin, {};", out_.name_of_shared(*shared));
    if (shared->size != 0) return out_.line("mov.u32 %bytes, {};", shared->size);
    out_.line("ld.const.u32 %bytes, [{}+{}];", kScreenSymbol, offsetof(Screen, dynamic_shared_bytes));
  }

  void write_body() {
    std::multimap<u32, u32> labels;  // by position
    for (u32 index = 0; index < function_.labels.size(); ++index)
      labels.emplace(function_.labels[index].instruction, index);
    const std::vector<bool> loop_heads = find_loop_heads(function_);
    find_assertion_arguments();

    auto label = labels.begin();
    for (size_t position = 0; position <= function_.instructions.size(); ++position) {
      bool starts_loop = false;
      for (; label != labels.end() && label->first == position; ++label) {
        out_.place_label(label->second);
        starts_loop |= loop_heads[label->second];
      }
      if (starts_loop) write_watch();
      if (position < function_.instructions.size()) write_guarded(function_.instructions[position]);
    }
  }

  void find_assertion_arguments() {
    for (const ptx::Instruction& instruction : function_.instructions) {
      const Call call = instruction.opcode == "call" ? call_of(instruction) : Call();
      if (call.callee != kFailAssertion || call.arguments == nullptr) continue;
      for (const ptx::Operand& argument : call.arguments->elements) {
        if (argument.kind == Kind::kVariable) assertion_arguments_.insert(argument.index);
      }
    }
  }

  // The driver fixes the registers of an instrumented kernel, and it makes no call for a failed assertion.
  bool is_left_out(const ptx::Instruction& instruction) const {
    if (instruction.opcode == "setmaxnreg") return true;
    if (instruction.opcode != "st" || instruction.operands.empty()) return false;
    return std::ranges::any_of(instruction.operands[0].elements, [&](const ptx::Operand& base) {
      return base.kind == Kind::kVariable && assertion_arguments_.contains(base.index);
    });
  }

  void write_watch() {
    out_.line("add.u32 %passes, %passes, 1; and.b32 %word, %passes, {};", kPassesBetweenWatches - 1);
    out_.line("setp.eq.u32 %flag, %word, 0; @%flag call (%watch), warpsan_watch, (%watch, %shadow_slot);");
  }

  void write_guarded(const ptx::Instruction& instruction) {
    if (is_left_out(instruction)) return;
    const Role role = role_of(instruction);
    const std::string guard = instruction.guard ? fmt::format("@{} ", out_.operand(*instruction.guard)) : "";
    if (role == Role::kCall) return write_call(instruction, guard);
    if (is_copied(role)) return out_.line("{}{}", guard, out_.instruction(instruction));
    if (!instruction.guard) return write_checked(instruction, role);

    ptx::Operand opposite = *instruction.guard;
    opposite.negated = !opposite.negated;
    const u32 skip = skips_++;
    out_.line("@{} bra $Skip{};", out_.operand(opposite), skip);
    write_checked(instruction, role);
    out_.line("$Skip{}:", skip);
  }

  void write_checked(const ptx::Instruction& instruction, Role role) {
    if (role == Role::kAccess) return write_access(instruction);
    if (role == Role::kLocalAccess) return write_local_access(instruction);
    if (role == Role::kBarrier) return write_barrier(instruction);
    if (role == Role::kWarpBarrier || role == Role::kCollective) return write_collective(instruction, role);
    if (role == Role::kReturn) return write_return();
    if (role == Role::kTrap) return out_.line("call warpsan_trap, (%shadow_slot); exit;");
    write_exit();
  }

  void write_exit() {
    out_.line("{}exit;", survey_.traits.needs_shadow_slot ? "call warpsan_leave, (%shadow_slot); " : "");
  }

  void write_return() {
    if (function_.is_kernel) return write_exit();
    out_.line("st.local.b64 [%home], %stamp; ret;");
  }

  // The check is a barrier itself, so only a reduction is still needed after it.
  void write_barrier(ptx::Instruction instruction) {
    out_.line("call (%stamp), warpsan_barrier, ({}, %calls, %stamp, %shadow_slot);", new_site(instruction));
    if (!has_modifier(instruction, "red")) return;
    instruction.opcode = "barrier";
    std::erase(instruction.modifiers, "aligned");
    out_.line("{}", out_.instruction(instruction));
  }

  void write_collective(const ptx::Instruction& instruction, Role role) {
    const std::string mask = out_.operand(instruction.operands.back());
    const u32 site = new_site(instruction);
    out_.line("mov.b32 %offset, {};", mask);
    if (role == Role::kWarpBarrier) {
      out_.line("call (%stamp), warpsan_warp_barrier, (%offset, {}, %stamp);", site);
    } else {
      out_.line("activemask.b32 %word; and.b32 %word, %word, %offset; setp.ne.u32 %flag, %word, -1;");
      out_.line("@%flag call warpsan_collective, (%offset, {}, %stamp);", site);
    }
    out_.line("{}", out_.instruction(instruction));
  }

  void write_call(const ptx::Instruction& instruction, std::string guard) {
    const Call call = call_of(instruction);
    if (call.callee == kFailAssertion) return out_.line("{}call warpsan_trap, (%shadow_slot);", guard);
    const ptx::Function& callee = *survey_.functions[survey_.function_indices.at(call.callee)];
    std::string arguments = call.arguments == nullptr ? "" : out_.operands(call.arguments->elements);
    if (callee.has_body) {
      constexpr u32 kOddFactor = 1'000'003;
      out_.line("st.local.b64 [%home], %stamp; add.u32 %word, %calls, {}; mul.lo.u32 %word, %word, {};",
                new_site(instruction) + 1, kOddFactor);
      arguments += fmt::format("{}%home, %shadow_slot, %word", arguments.empty() ? "" : ", ");
    } else if (call.callee == kPrint) {
      out_.line("ld.const.u32 %word, [{}+{}]; setp.eq.u32 %flag, %word, 0;", kScreenSymbol,
                offsetof(Screen, is_rerun));
      if (instruction.guard) out_.line("and.pred %flag, %flag, {};", out_.operand(*instruction.guard));
      guard = "@%flag ";
    }
    const std::string results = call.results == nullptr ? "" : out_.operand(*call.results) + ", ";
    out_.line("{}call {}{}, ({});", guard, results,
              call.callee == kAllocate && !callee.has_body ? "warpsan_malloc" : out_.name_of(callee),
              arguments);
    if (callee.has_body) out_.line("ld.local.b64 %stamp, [%home];");
  }

  // Into %offset for shared memory, and else into %address.
  void write_address(const Access& access) {
    const ptx::Operand& base = access.address->elements[0];
    const std::string text = out_.operand(base);
    const u32 bits = base.kind == Kind::kRegister ? function_.registers[base.index].bits : 0;
    const auto offset = static_cast<s64>(access.address->value);
    if (access.space == Access::Space::kShared) {
      return out_.line("{} %offset, {}; add.s32 %offset, %offset, {};",
                       bits == 64 ? "cvt.u32.u64" : "mov.u32", text, offset);
    }
    std::string_view fetch = bits == 32 ? "cvt.u64.u32" : "mov.u64";
    if (base.kind == Kind::kVariable) fetch = "cvta.local.u64";
    if (survey_.shared_variable(function_, base) != nullptr) fetch = "cvta.shared.u64";
    out_.line("{} %address, {}; add.s64 %address, %address, {};", fetch, text, offset);
  }

  const ptx::Variable* origin_of(const Access& access, ptx::Space space) const {
    const ptx::Operand& base = access.address->elements[0];
    const ptx::Variable* origin =
        base.kind == Kind::kRegister ? origins_[base.index] : survey_.shared_variable(function_, base);
    return origin != nullptr && origin->space == space ? origin : nullptr;
  }

  // Only in the function whose frame it is.
  void write_local_access(const ptx::Instruction& instruction) {
    Access access = access_of(instruction);
    const ptx::Variable* frame = origin_of(access, ptx::Space::kLocal);
    if (const u64 bytes = u64{1} << access.log_bytes; frame != nullptr && frame->size >= bytes) {
      access.space = Access::Space::kShared;  // which has addresses of 32 bits too
      write_address(access);
      const auto index = static_cast<u32>(frame - function_.variables.data());
      out_.line("mov.u32 %begin, {}; sub.u32 %offset, %offset, %begin;",
                out_.operand({.kind = Kind::kVariable, .index = index}));
      out_.line("setp.gt.u32 %flag, %offset, {}; @%flag call warpsan_overrun, ({}, %stamp);",
                frame->size - bytes, new_site(instruction));
    }
    out_.line("{}", out_.instruction(instruction));
  }

  void write_check(const Access& access, u32 site) {
    const u64 word = LogBytesField::encode(access.log_bytes) | UseField::encode(access.use) |
                     IsBlockScopedField::encode(access.is_block_scoped ? 1 : 0) |
                     IsReadOnlyField::encode(access.is_read_only ? 1 : 0) | SiteField::encode(site);
    if (access.space == Access::Space::kGlobal)
      return out_.line("call (%word), warpsan_global, (%address, {}, %stamp);", word);
    if (access.space == Access::Space::kGeneric)
      return out_.line("call (%word), warpsan_generic, (%address, {}, %stamp, %shadow_slot, %shared_end);",
                       word);
    write_bounds(origin_of(access, ptx::Space::kShared));
    out_.line(
        "call (%word), warpsan_shared, (%offset, {}, %stamp, %shadow_slot, %shared_end, %begin, %bytes);",
        word);
  }

  // Otherwise the registers would be live from the function's start.
  void clear_if_dropped(const ptx::Operand& target) {
    if (target.kind == Kind::kVector) {
      for (const ptx::Operand& element : target.elements) clear_if_dropped(element);
    }
    if (target.kind != Kind::kRegister) return;
    const ptx::Register& each = function_.registers[target.index];
    if (each.vector_length == 1 && each.bits >= 16 && each.bits <= 64)
      out_.line("@!%flag mov.b{} {}, 0;", each.bits, out_.operand(target));
  }

  void write_access(const ptx::Instruction& instruction) {
    const Access access = access_of(instruction);
    write_address(access);
    write_check(access, new_site(instruction));
    const std::string text = out_.instruction(instruction);
    out_.line("setp.ne.u32 %flag, %word, 0; @%flag {}", text);
    clear_if_dropped(instruction.operands[0]);
  }

  const Survey& survey_;
  const ptx::Function& function_;
  InstrumentedPtx& instrumented_;
  Printer out_;
  std::vector<const ptx::Variable*> origins_;
  std::set<u32> assertion_arguments_;
  u32 skips_ = 0;
};

std::string directives_of(const ptx::Function& kernel, u32 most_registers) {
  std::string text = fmt::format(" .maxnreg {}", most_registers);
  if (kernel.needs_cluster) text += " .explicitcluster";
  if (const std::optional<Dim3> size = kernel.required_cluster)
    text += fmt::format(" .reqnctapercluster {}, {}, {}", size->x, size->y, size->z);
  return text;
}

}  // namespace

Result<InstrumentedPtx> rewrite(const ptx::Module& module, const Survey& survey, u32 most_registers) {
  constexpr u32 kOldestTarget = 70;  // that has all that the checks use
  const ptx::Function& kernel = *survey.functions[0];
  const std::string target =
      fmt::format("sm_{}{}", std::max(module.target, kOldestTarget), module.target_suffix);
  InstrumentedPtx instrumented{.ptx = module_header(module.version, target) + std::string(checks_ptx())};

  Printer out(survey, kernel, instrumented.ptx);
  out.line(".visible .const .align 8 .b64 {}[{}];", kVariablesSymbol, survey.variables.size() + 1);
  for (const ptx::Variable* variable : survey.shared) out.declare_shared(*variable);
  out.line(".extern .shared .b8 warpsan_dynamic[];");
  for (const ptx::Function* function : survey.functions) {
    if (function->is_kernel || function->name == kFailAssertion) continue;
    out.line("{};", Printer(survey, *function, instrumented.ptx).signature(further_parameters(*function)));
  }
  if (survey.function_indices.contains(kAllocate)) instrumented.ptx += kAllocator;
  for (const ptx::Function* function : survey.functions) {
    if (!function->has_body) continue;
    FunctionRewriter(survey, *function, instrumented)
        .write(function == &kernel ? directives_of(kernel, most_registers) : "");
  }
  if (instrumented.site_lines.size() <= SiteField::kValues) return instrumented;
  return tl::unexpected(Error{Error::Kind::kLimit,
                              fmt::format("it has more than {} instructions to check", SiteField::kValues),
                              kernel.line});
}

}  // namespace warpsan::screen
