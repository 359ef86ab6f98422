// What sparse and block-scaled products have beyond the others: their kinds, metadata and scale factors.
#include "lower/translate/async.h"
#include "lower/translate/matrices.h"

namespace warpsan::lower {
namespace {

// PTX ISA, "Block Scaling for mma.sync".
isa::Scaling take_scaling(Statement& statement, std::string_view kind) {
  const u32 usual = kind == "kind::mxf8f6f4" ? 1 : kind == "kind::mxf4" ? 2 : 0;
  const isa::Scaling scaling{
      .count = statement.take<u32>({{"scale_vec::1X", 1}, {"scale_vec::2X", 2}, {"scale_vec::4X", 4}})
                   .value_or(usual),
      .has_fraction = statement.require<bool>({{"ue8m0", false}, {"ue4m3", true}})};
  const bool has_valid_count = usual != 0 ? scaling.count == usual : scaling.count >= 2;
  if (!statement.take("block_scale") || !has_valid_count || (scaling.has_fraction && scaling.count != 4))
    statement.fail_form();
  return scaling;
}

// It may be in braces.
Reg read_lone_word(Body& body, const ptx::Operand& operand) {
  return body.read_word(body.elements(operand, 1)[0]);
}

}  // namespace

std::optional<bool> take_sparsity(Statement& statement) {
  return statement.take<bool>({{"sp", false}, {"sp::ordered_metadata", true}});
}

ProductKind take_product_kind(Statement& statement) {
  if (statement.take("kind::f8f6f4")) return {.has_narrow_floats = true};
  const std::string_view kind = statement.take_any({"kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"});
  if (kind.empty()) return {};
  return {.has_narrow_floats = true,
          .is_packed = kind != "kind::mxf8f6f4",
          .scaling = take_scaling(statement, kind)};
}

Reg read_metadata(Body& body, const Statement& statement, size_t first, isa::Product& product,
                  isa::Element type, bool is_ordered) {
  const u32 selector = immediate(statement, first + 1);
  const u32 selectors = isa::Sparsity::selectors_for(type, product.shape.k);
  if (selector >= selectors)
    fail_invalid("the sparsity selector of `{}` has to be below {}", statement.spelling(), selectors);
  product.sparsity.emplace(type, product.shape.k, selector, is_ordered);
  return read_lone_word(body, statement.operand(first));
}

Words read_scales(Body& body, const Statement& statement, size_t first) {
  Words words;
  for (const size_t data : {first, first + 2}) {
    words.push_back(read_lone_word(body, statement.operand(data)));
    for (const ptx::Operand& selector : body.elements(statement.operand(data + 1), 2))
      words.push_back(body.builder.extract(body.read(selector, {.bits = 16})[0], 0, 16, false));
  }
  return words;
}

}  // namespace warpsan::lower
