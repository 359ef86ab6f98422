#include "lower/translate/translation.h"

#include "lower/translate/placement.h"
#include "lower/translate/ranked_addresses.h"

namespace warpsan::lower {
namespace {

// Lays the parameters out, and returns the constants that hold each one's words.
std::vector<Words> kernel_arguments(Graph& graph, const ptx::Function& kernel) {
  Program& program = graph.program;
  std::vector<Words> arguments;
  for (const ptx::Operand& parameter : kernel.parameters) {
    if (parameter.kind != ptx::Operand::Kind::kVariable)
      fail_invalid("a kernel's parameters must be `.param`");
    const ptx::Variable& variable = kernel.variables[parameter.index];
    const u32 count = word_count(kernel, parameter);
    const u32 offset = place_after(program.parameter_bytes, variable.size, variable.alignment, "parameters");
    Words& words = arguments.emplace_back();
    for (u32 word = 0; word < count; ++word) {
      words.push_back(graph.constant({Constant::Kind::kParameter, offset + 4 * word}));
    }
    program.parameters.push_back({offset, static_cast<u32>(variable.size)});
    program.parameter_bytes = offset + variable.size;
  }
  return arguments;
}

void translate_routine(Translation& translation, Routine& routine) {
  Builder& builder = translation.builder;
  translation.current = &routine;
  builder.block = routine.entry;
  routine.first_register = builder.graph.register_count();
  Body(translation, *routine.function, nullptr, {routine.stack})
      .translate(routine.parameters, routine.results);
  routine.end_register = builder.graph.register_count();
  routine.exit = builder.block;
}

void translate_kernel(Translation& translation, const ptx::Function& kernel) {
  Builder& builder = translation.builder;
  const BlockId entry = builder.block;
  const BlockId start = builder.block = builder.graph.new_block();
  Body(translation, kernel, nullptr, {kZero, kFrameGap})
      .translate(kernel_arguments(builder.graph, kernel), {});
  builder.stop(Code::kExit);
  // Translating a routine may add more.
  for (size_t done = 0; done < translation.routines.size(); ++done) {
    translate_routine(translation, translation.routines[done]);
  }
  link_calls(translation);

  builder.block = entry;
  builder.origin = {kernel.instructions.empty() ? nullptr : kernel.instructions.data(), 0};
  translation.symbols.finish();
  builder.continue_in(start);
}

}  // namespace

u32 word_count(const ptx::Function& function, const ptx::Operand& operand) {
  if (operand.kind == ptx::Operand::Kind::kRegister) {
    const ptx::Register& declared = function.registers[operand.index];
    return divide_up(declared.bits, 32U) * declared.vector_length;
  }
  const ptx::Variable& variable = function.variables[operand.index];
  check_size(variable, "parameter", ptx::kLargestParameter);
  return divide_up<u64>(variable.size, 4);
}

const Routine& Translation::routine_for(const ptx::Function& function) {
  const auto [entry, is_new] = routine_numbers.try_emplace(&function, routines.size());
  if (!is_new) return routines[entry->second];
  Routine& routine = routines.emplace_back(Routine{.function = &function,
                                                   .stack = builder.graph.new_register(),
                                                   .return_id = builder.graph.new_register(),
                                                   .entry = builder.graph.new_block()});
  for (const ptx::Operand& parameter : function.parameters) {
    routine.parameters.push_back(builder.new_registers(word_count(function, parameter)));
  }
  for (const ptx::Operand& result : function.results) {
    routine.results.push_back(builder.new_registers(word_count(function, result)));
  }
  return routine;
}

void translate(Graph& graph, const ptx::Function& kernel, const VariableAddresses& addresses) {
  Translation translation(graph, addresses);
  translation.has_ranked_addresses = works_in_pairs(*graph.program.module, kernel);
  graph.program.maps_to_peers = translation.has_ranked_addresses;
  translate_kernel(translation, kernel);
}

}  // namespace warpsan::lower
