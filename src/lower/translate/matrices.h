// What the translations of the tensor-core instructions share. None is guarded: the other lanes have
// branched round.
#pragma once

#include "isa/product.h"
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

// matrix_selectors.cpp. The first two take modifiers, and the others read operands from `first` on.
// Whether A is sparse, and if so whether its indices have to be in order.
std::optional<bool> take_sparsity(Statement& statement);
struct ProductKind {
  bool has_narrow_floats = false;
  bool is_packed = false;
  isa::Scaling scaling;
};
ProductKind take_product_kind(Statement& statement);
// Two operands. It gives the product its sparsity.
Reg read_metadata(Body& body, const Statement& statement, size_t first, isa::Product& product,
                  isa::Element type, bool is_ordered);
// Four operands.
Words read_scales(Body& body, const Statement& statement, size_t first);

// matrix_moves.cpp
void translate_wmma_transfer(Body& body, Statement& statement);

}  // namespace warpsan::lower
