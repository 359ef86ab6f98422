// The translation of each family of instructions.
#pragma once

#include "lower/translate/body.h"

namespace warpsan::lower {

void translate_instruction(Body& body, const ptx::Instruction& instruction);

// data.cpp
void translate_computation(Body& body, Statement& statement);
void translate_mov(Body& body, Statement& statement);
void translate_cvta(Body& body, Statement& statement);
void translate_isspacep(Body& body, Statement& statement);
void translate_createpolicy(Body& body, Statement& statement);

// memory.cpp
struct Address {
  Words sources;  // the two halves, then the guard
  s32 offset = 0;
};
Address read_address(Body& body, const ptx::Operand& operand, Access& access);
Space take_space(Statement& statement);
std::optional<Scope> take_scope(Statement& statement);
// Returns how many operands the hints add.
size_t take_cache_hints(Statement& statement);
void set_operation(Access& access, std::string_view operation, std::string_view type);
void set_shape(Access& access, const Statement& statement, isa::OperandType type, u32 length);
void translate_load(Body& body, Statement& statement);
void translate_store(Body& body, Statement& statement);
void translate_atomic(Body& body, Statement& statement);
void translate_alloca(Body& body, Statement& statement);
void translate_stack_pointer(Body& body, Statement& statement);
void translate_fence(Body& body, Statement& statement);

// long_accesses.cpp
bool is_long_vector(isa::OperandType type, u32 length);
void translate_long_vector(Body& body, const Statement& statement, Access access, isa::OperandType type,
                           u32 length);
void translate_bulk_store(Body& body, Statement& statement);
void translate_discard(Body& body, Statement& statement);

// launch_control.cpp
void translate_launch_control(Body& body, Statement& statement);

// textures.cpp
void translate_texture(Body& body, Statement& statement);
void translate_surface(Body& body, Statement& statement);
void translate_surface_reduction(Body& body, Statement& statement);
void translate_query(Body& body, Statement& statement);

// synchronisation.cpp
void translate_barrier(Body& body, Statement& statement);
void translate_shuffle(Body& body, Statement& statement);
void translate_vote(Body& body, Statement& statement);
void translate_match(Body& body, Statement& statement);
void translate_redux(Body& body, Statement& statement);
void translate_elect(Body& body, Statement& statement);
void translate_activemask(Body& body, Statement& statement);
void translate_nanosleep(Body& body, Statement& statement);
void translate_griddepcontrol(Body& body, Statement& statement);

// matrix_products.cpp
void translate_mma(Body& body, Statement& statement);
void translate_wmma(Body& body, Statement& statement);
void translate_wgmma(Body& body, Statement& statement);

// matrix_moves.cpp
void translate_matrix_rows(Body& body, Statement& statement);
void translate_movmatrix(Body& body, Statement& statement);

// copies.cpp
void translate_copy(Body& body, Statement& statement);
void translate_async_store(Body& body, Statement& statement);
void translate_product_group(Body& body, Statement& statement);

// mbarriers.cpp
void translate_mbarrier(Body& body, Statement& statement);
void translate_arrival_for_copies(Body& body, Statement& statement);

// clusters.cpp
void translate_cluster_barrier(Body& body, Statement& statement);
void translate_mapa(Body& body, Statement& statement);
void translate_getctarank(Body& body, Statement& statement);

// registers.cpp
void translate_setmaxnreg(Body& body, Statement& statement);

// tmem.cpp
void translate_tcgen05(Body& body, Statement& statement);

// proxies.cpp
void translate_proxy_fence(Body& body, Statement& statement);
void translate_init_fence(Body& body, Statement& statement);
void translate_tensormap(Body& body, Statement& statement);

// control.cpp
void translate_branch(Body& body, Statement& statement);
void translate_indexed_branch(Body& body, Statement& statement);
void translate_call(Body& body, Statement& statement);
void translate_stop(Body& body, Statement& statement);

}  // namespace warpsan::lower
