// What the translations of the tensor-core instructions share. None is guarded: the other lanes have
// branched round.
#pragma once

#include "isa/fragments.h"
#include "lower/translate/body.h"

namespace warpsan::lower {

// matrices.cpp
// The types and the layouts, in the order written. True stands for `.row`.
std::vector<isa::Element> take_elements(Statement& statement);
std::vector<bool> take_layouts(Statement& statement);
// Also takes `.sync.aligned`. Its `k` counts elements of this type.
isa::Shape take_matrix_shape(Statement& statement, isa::Element type);
// Whether `wmma` has factors of this type in this shape.
bool is_wmma_shape(isa::Shape shape, isa::Element type);

// A fragment's registers, of which `copies` repeat each other.
Words read_fragment(Body& body, const ptx::Operand& operand, u32 words, isa::Element type, u32 copies = 1);
Words place_for_fragment(Body& body, const ptx::Operand& operand, u32 words, isa::Element type);
// A factor of halves takes eight registers in `wmma`, whatever its size.
u32 wmma_copies(const isa::Fragment& factor);

void emit_meeting(Builder& builder);
// With its meeting.
void emit_matrix(Builder& builder, Matrix matrix, Words results, Words sources);

// matrix_moves.cpp
void translate_wmma_transfer(Body& body, Statement& statement);

}  // namespace warpsan::lower
