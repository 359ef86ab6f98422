// Branches, calls and the ways to stop.
#include <algorithm>

#include "lower/translate/instructions.h"
#include "lower/translate/translation.h"
#include "source/names.h"

namespace warpsan::lower {
namespace {

using Kind = ptx::Operand::Kind;

u32 label_of(const ptx::Operand& operand) {
  if (operand.kind != Kind::kLabel) fail_invalid("expected a label");
  return operand.index;
}

struct Call {
  std::vector<Words> results;
  const ptx::Operand* target = nullptr;
  std::vector<Words> arguments;
};

std::vector<Words> list_words(Body& body, const ptx::Operand& list) {
  std::vector<Words> values;
  for (const ptx::Operand& element : list.elements) {
    const bool is_stored = element.kind == Kind::kRegister || body.is_parameter(element);
    values.push_back(is_stored ? body.words_of(element) : body.read(element, kDoubleWord));
    body.builder.graph.budget.take_steps(values.back().size());
  }
  return values;
}

// call (results), target, (arguments), prototype; only the target is always there.
Call read_call(Body& body, const Statement& statement) {
  Call call;
  for (const ptx::Operand& operand : statement.instruction.operands) {
    if (operand.kind == Kind::kList) {
      (call.target == nullptr ? call.results : call.arguments) = list_words(body, operand);
    } else if (call.target == nullptr) {
      call.target = &operand;
    }
  }
  if (call.target == nullptr) fail_invalid("`call` has no target");
  for (const Words& result : call.results) {
    if (std::ranges::any_of(result, is_constant)) fail_invalid("a result of this call cannot be written");
  }
  return call;
}

bool fits(const ptx::Function& function, const Call& call) {
  const auto same_size = [&](const ptx::Operand& formal, const Words& words) {
    return word_count(function, formal) == words.size();
  };
  return std::ranges::equal(function.parameters, call.arguments, same_size) &&
         std::ranges::equal(function.results, call.results, same_size);
}

void call_routine(Body& body, const ptx::Function& function, const Call& call) {
  if (function.parameters.size() != call.arguments.size() || function.results.size() != call.results.size()) {
    fail_invalid("a call of `{}` does not match its parameters", function.name);
  }
  Builder& builder = body.builder;
  RoutineCall link{.caller = body.translation.current,
                   .callee = &body.translation.routine_for(function),
                   .stack = body.frame_end(),
                   .before = builder.block,
                   .after = builder.graph.new_block(),
                   .origin = builder.origin};
  for (const Words& argument : call.arguments) {  // copies, since a recursive call overwrites its own
    builder.copy(link.arguments.emplace_back(builder.new_registers(argument.size())), argument);
  }
  builder.continue_in(link.after);
  for (size_t i = 0; i < call.results.size(); ++i) builder.copy(call.results[i], link.callee->results[i]);
  body.translation.calls.push_back(std::move(link));
}

// Compares the pointer with each function that it could name.
void call_indirectly(Body& body, const Call& call) {
  Builder& builder = body.builder;
  const ptx::Module& module = *builder.graph.program.module;
  const Words pointer = body.read(*call.target, kDoubleWord);
  const BlockId done = builder.graph.new_block();
  for (const ptx::Function* function : body.translation.symbols.addressed_functions()) {
    builder.graph.budget.take_steps(1 + call.arguments.size());
    if (!fits(*function, call)) continue;
    const Words address = builder.wide_literal(function_address(function - module.functions.data()));
    const Reg differs = builder.graph.new_register();
    builder.emit(builder.graph.computation("setp.ne.u64", {differs},
                                           {pointer[0], pointer[1], address[0], address[1]}, 2));
    const BlockId next = builder.graph.new_block();
    builder.branch(differs, false, next);
    call_routine(body, *function, call);
    builder.jump(done);
    builder.block = next;
  }
  std::vector<std::string>& messages = builder.graph.program.messages;
  messages.emplace_back("call through a pointer that names no device function of this type in the module");
  builder.stop(Code::kUnsupported, messages.size() - 1);
  builder.block = done;
}

Words joined(const Call& call, std::initializer_list<std::pair<size_t, size_t>> arguments_and_sizes) {
  Words words;
  for (const auto& [index, size] : arguments_and_sizes) {
    if (index >= call.arguments.size() || call.arguments[index].size() != size) {
      fail_invalid("a call of `{}` does not match its parameters", call.target->name);
    }
    words.insert(words.end(), call.arguments[index].begin(), call.arguments[index].end());
  }
  return words;
}

// The driver provides these.
void call_system(Body& body, const Call& call) {
  const std::string& name = call.target->name;
  if (name == "vprintf") {
    const Words result = body.builder.new_registers(1);
    body.builder.emit(Code::kPrintf, 0U, result, joined(call, {{0, 2}, {1, 2}}));
    if (!call.results.empty()) body.builder.copy(call.results[0], result);
  } else if (name == "__assertfail") {
    body.builder.stop(Code::kAssertFail, 0, joined(call, {{0, 2}, {1, 2}, {3, 2}, {2, 1}}));
  } else if ((name == "malloc" || name == "__nv_aligned_device_malloc") && call.results.size() == 1) {
    const Words address = body.builder.new_registers(2);  // aligned to anything that can be asked for
    body.builder.emit(Code::kAllocate, 0U, address, joined(call, {{0, 2}}));
    body.builder.copy(call.results[0], address);
  } else if (name == "free") {
    body.builder.emit(Code::kFree, 0U, {}, joined(call, {{0, 2}}));
  } else if (name == "cudaGraphSetConditional") {
    Words sources = joined(call, {{0, 2}, {1, 1}});  // a handle is the address of its value
    sources.insert(sources.begin() + kGuard, kOne);
    body.builder.emit(body.builder.graph.memory(
        Code::kStore, {.kind = Access::Kind::kStore, .space = Space::kGlobal}, {}, sources, 0));
  } else if (name.starts_with("cuda") || name.starts_with("__cuda")) {
    fail_unsupported(
        "unsupported call of `{}` from a kernel; make the launch, or the CUDA call, from the host instead",
        name);
  } else {
    fail_unsupported("unsupported call of `{}`, which has no body in the program's PTX",
                     source::function_name(name));
  }
}

bool is_being_translated(const Body& body, const ptx::Function& function) {
  return &body.function == &function ||
         (body.caller != nullptr && is_being_translated(*body.caller, function));
}

}  // namespace

void translate_branch(Body& body, Statement& statement) {
  statement.take("uni");
  statement.finish(1);
  const BlockId target = body.label_block(label_of(statement.operand(0)));
  if (!statement.instruction.guard) return body.builder.jump(target);
  ptx::Operand guard = *statement.instruction.guard;
  const bool negated = std::exchange(guard.negated, false);
  body.builder.branch(body.read(guard, kPredicate)[0], negated, target);
}

void translate_indexed_branch(Body& body, Statement& statement) {
  statement.take("idx");
  statement.take("uni");
  statement.finish(2);
  Builder& builder = body.builder;
  const Reg index = body.read_word(statement.operand(0));
  const std::vector<u32>& targets = body.function.labels[label_of(statement.operand(1))].targets;
  for (u32 i = 0; i < targets.size(); ++i) {
    builder.branch(builder.compute("setp.eq.u32", {index, builder.graph.literal(i)}), false,
                   body.label_block(targets[i]));
  }
  builder.stop(Code::kTrap);
}

void translate_call(Body& body, Statement& statement) {
  statement.take("uni");
  statement.finish(statement.operand_count());
  const Call call = read_call(body, statement);
  if (call.target->kind != Kind::kName) return call_indirectly(body, call);
  const ptx::Function* function = body.translation.symbols.find_function(call.target->name);
  if (function == nullptr || function->is_kernel)
    fail_invalid("`{}` is not a device function", call.target->name);
  if (!function->has_body) return call_system(body, call);
  if (is_being_translated(body, *function) || body.translation.instructions > ptx::kInliningBudget) {
    return call_routine(body, *function, call);
  }
  if (body.depth == ptx::kDeepestCall) fail_limit("calls may be nested at most {} deep", ptx::kDeepestCall);
  Body(body.translation, *function, &body, body.frame_end()).translate(call.arguments, call.results);
}

void translate_stop(Body& body, Statement& statement) {
  statement.take("uni");
  statement.finish(0);
  if (statement.is("ret") && !body.function.is_kernel) return body.builder.jump(body.return_block);
  body.builder.stop(statement.is("ret") || statement.is("exit") ? Code::kExit : Code::kTrap);
}

}  // namespace warpsan::lower
