// Reads of texture objects, and accesses to surface objects.
#include <algorithm>

#include "lower/translate/instructions.h"

namespace warpsan::lower {
namespace {

using Kind = ptx::Operand::Kind;

Geometry take_geometry(Statement& statement) {
  return statement.require<Geometry>({{"1d", {.dimensions = 1}},
                                      {"2d", {.dimensions = 2}},
                                      {"3d", {.dimensions = 3}},
                                      {"a1d", {.dimensions = 1, .is_layered = true}},
                                      {"a2d", {.dimensions = 2, .is_layered = true}},
                                      {"cube", {.dimensions = 3, .is_cube = true}},
                                      {"acube", {.dimensions = 3, .is_layered = true, .is_cube = true}}});
}

// From brackets that hold so many operands.
Words read_handle(Body& body, const ptx::Operand& operand, size_t count) {
  if (operand.kind != Kind::kAddress || operand.elements.size() != count ||
      operand.elements[0].kind != Kind::kRegister) {
    fail_unsupported("only texture and surface objects are supported, not references or samplers");
  }
  return body.read(operand.elements[0], kDoubleWord);
}

// From `[handle, {coordinates}]`, which for a layered geometry start with the layer.
Words read_position(Body& body, const ptx::Operand& operand, Geometry geometry, isa::OperandType type) {
  Words sources = read_handle(body, operand, 2);
  const ptx::Operand& last = operand.elements[1];
  const std::span<const ptx::Operand> coordinates =
      last.kind == Kind::kVector ? std::span(last.elements) : std::span(&last, 1);
  const u32 first = geometry.is_layered ? 1 : 0;
  if (coordinates.size() < first + geometry.dimensions) fail_invalid("there are too few coordinates");
  sources.push_back(geometry.is_layered ? body.read_word(coordinates[0]) : kZero);
  for (const ptx::Operand& coordinate : coordinates.subspan(first, geometry.dimensions)) {
    sources.push_back(body.read(coordinate, type)[0]);
  }
  sources.resize(kLevel, kZero);
  return sources;
}

// Returns the index of the first.
u32 add_texel_accesses(Program& program) {
  for (u32 size = 0; size < kTexelSizes; ++size) {
    const u8 bytes = 1 << size;
    const u8 element_bytes = std::min<u8>(bytes, 4);
    program.accesses.push_back({.space = Space::kGlobal,
                                .element_bytes = element_bytes,
                                .elements = static_cast<u8>(bytes / element_bytes),
                                .alignment = bytes,
                                .is_read_only = true});
  }
  return program.accesses.size() - kTexelSizes;
}

SurfaceAccess take_surface(Statement& statement) {
  using Outside = SurfaceAccess::Outside;
  statement.require<bool>({{"b", true}});
  return {.geometry = take_geometry(statement),
          .outside = statement.require<Outside>(
              {{"trap", Outside::kTrap}, {"clamp", Outside::kClamp}, {"zero", Outside::kZero}})};
}

// Returns the first sources of a memory operation.
Words locate(Body& body, const ptx::Operand& position, SurfaceAccess surface, const Access& access) {
  surface.bytes = access.bytes();
  Words sources = body.builder.new_registers(kFirstValue);
  body.builder.emit(Code::kSurface, surface, sources, read_position(body, position, surface.geometry, kWord));
  return sources;
}

}  // namespace

void translate_texture(Body& body, Statement& statement) {
  constexpr isa::OperandType kFloat{.is_float = true};
  // The two types may be the same word, so they are told apart by their places.
  const std::vector<std::string>& modifiers = statement.instruction.modifiers;
  Fetch fetch{.geometry = take_geometry(statement),
              .has_integer_coordinates = modifiers.back() == "s32",
              .gathers = statement.is("tld4")};
  if (fetch.gathers) fetch.channel = statement.require<u8>({{"r", 0}, {"g", 1}, {"b", 2}, {"a", 3}});
  const bool has_level = statement.take("level");
  for (const std::string_view modifier : {"base", "v4", "f32", "s32", "u32"}) statement.take(modifier);
  if (statement.operand_count() > (has_level ? 3 : 2)) {
    fail_unsupported("unsupported gradient, offset or depth comparison in `{}`", statement.spelling());
  }
  statement.finish(has_level ? 3 : 2);

  Words sources = read_position(body, statement.operand(1), fetch.geometry,
                                fetch.has_integer_coordinates ? kWord : kFloat);
  sources.push_back(has_level ? body.read(statement.operand(2), kFloat)[0] : kZero);
  const Words results = body.builder.new_registers(4);
  body.builder.emit({.op = {.code = Code::kTexture,
                            .detail = add_texel_accesses(body.builder.graph.program),
                            .offset = std::bit_cast<s32>(fetch)},
                     .results = results,
                     .sources = std::move(sources)});

  const ptx::Operand& first = statement.operand(0);
  const std::vector<ptx::Operand> targets =
      body.elements(first.kind == Kind::kPair ? first.elements[0] : first, 4);
  for (u32 i = 0; i < 4; ++i) body.write(targets[i], {results[i]}, kWord);
  if (first.kind == Kind::kPair) body.write(first.elements[1], {kOne}, kPredicate);  // all is resident
}

void translate_surface(Body& body, Statement& statement) {
  const bool loads = statement.is("suld");
  const SurfaceAccess surface = take_surface(statement);
  statement.take_any({"ca", "cg", "cs", "cv", "wb", "wt"});
  const u32 length = statement.take_vector_length();
  const isa::OperandType type = statement.take_type();
  statement.finish(2);
  Access access{.kind = loads ? Access::Kind::kLoad : Access::Kind::kStore, .space = Space::kGlobal};
  set_shape(access, statement, type, length);

  Builder& builder = body.builder;
  Words sources = locate(body, statement.operand(loads ? 1 : 0), surface, access);
  const std::vector<ptx::Operand> values = body.elements(statement.operand(loads ? 0 : 1), length);
  if (!loads) {
    for (const ptx::Operand& value : values)
      std::ranges::copy(body.read(value, type), std::back_inserter(sources));
    return builder.emit(builder.graph.memory(Code::kStore, access, {}, sources, 0));
  }
  const Words loaded = builder.new_registers(size_t{length} * type.slots());
  builder.emit(builder.graph.memory(Code::kLoad, access, loaded, sources, 0));
  auto next = loaded.begin();
  for (const ptx::Operand& value : values) {
    Words words(type.slots());
    for (Reg& word : words) word = builder.compute("selp.b32", {*next++, kZero, sources[kGuard]});
    body.write(value, words, type);
  }
}

void translate_surface_reduction(Body& body, Statement& statement) {
  const SurfaceAccess surface = take_surface(statement);
  Access access{.kind = Access::Kind::kAtomic,
                .space = Space::kGlobal,
                .order = Order::kRelaxed,
                .atomic = {.is_reduction = true}};
  const std::string_view operation = statement.take_any({"add", "min", "max", "and", "or"});
  set_operation(access, operation, statement.take_type_name());
  statement.finish(2);
  const isa::OperandType type = access.atomic.arithmetic.type;
  set_shape(access, statement, type, 1);

  Words sources = locate(body, statement.operand(0), surface, access);
  std::ranges::copy(body.read(body.elements(statement.operand(1), 1)[0], type), std::back_inserter(sources));
  body.builder.emit(body.builder.graph.memory(Code::kAtomic, access, {}, sources, 0));
}

void translate_query(Body& body, Statement& statement) {
  const auto query = statement.require<TextureQuery>(
      {{"width", TextureQuery::kWidth}, {"height", TextureQuery::kHeight}, {"depth", TextureQuery::kDepth}});
  const bool has_level = statement.take("level");
  statement.take("b32");
  statement.finish(has_level ? 3 : 2);
  Words sources = read_handle(body, statement.operand(1), 1);
  sources.push_back(has_level ? body.read_word(statement.operand(2)) : kZero);
  const Words answer = body.builder.new_registers(1);
  body.builder.emit(Code::kQuery, static_cast<u32>(query), answer, sources);
  body.write(statement.operand(0), answer, kWord);
}

}  // namespace warpsan::lower
