// Loads, stores, atomics and fences.
#include <algorithm>

#include "lower/translate/instructions.h"
#include "lower/translate/ranked_addresses.h"
#include "lower/translate/translation.h"

namespace warpsan::lower {
namespace {

using Kind = ptx::Operand::Kind;

// Takes the modifiers that all memory operations share.
Access take_access(Statement& statement, Access::Kind kind) {
  const bool reaches_peers = statement.take("shared::cluster");
  Access access{.kind = kind, .space = reaches_peers ? Space::kShared : take_space(statement)};
  access.route.stays_in_block = access.space == Space::kShared && !reaches_peers;
  access.is_volatile = statement.take("volatile");
  access.order = statement
                     .take<Order>({{"weak", Order::kWeak},
                                   {"relaxed", Order::kRelaxed},
                                   {"acquire", Order::kAcquire},
                                   {"release", Order::kRelease},
                                   {"acq_rel", Order::kAcqRel}})
                     .value_or(access.is_volatile ? Order::kRelaxed : Order::kWeak);
  access.scope = take_scope(statement).value_or(Scope::kGpu);
  statement.take("mmio");
  const std::string_view caching = statement.take_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  access.bypasses_l1 = caching == "cg" || caching == "cv";
  return access;
}

const ptx::Operand& base_of(const ptx::Operand& address) {
  if (address.kind != Kind::kAddress || address.elements.size() != 1) fail_invalid("expected an address");
  return address.elements[0];
}

// The words of a parameter that hold `bytes` bytes from `offset` on.
Words parameter_words(Body& body, const ptx::Operand& parameter, u64 offset, u32 bytes) {
  const Words& words = body.words_of(parameter);
  if (offset % bytes != 0 || offset / 4 >= words.size() || offset + bytes > 4 * words.size()) {
    fail_invalid("the access is misaligned or outside `{}`", body.function.variables[parameter.index].name);
  }
  const auto first = words.begin() + static_cast<s64>(offset / 4);
  return {first, first + divide_up(bytes, 4U)};
}

void load_parameter(Body& body, const ptx::Operand& address, const std::vector<ptx::Operand>& targets,
                    isa::OperandType type) {
  u64 offset = address.value + base_of(address).value;
  for (const ptx::Operand& target : targets) {
    Words words = parameter_words(body, base_of(address), offset, type.bits / 8);
    if (type.bits < 32) words[0] = body.builder.extract(words[0], offset % 4 * 8, type.bits, type.is_signed);
    body.write(target, words, type);
    offset += type.bits / 8;
  }
}

void store_parameter(Body& body, const ptx::Operand& address, const std::vector<ptx::Operand>& values,
                     isa::OperandType type) {
  u64 offset = address.value + base_of(address).value;
  for (const ptx::Operand& value : values) {
    const Words words = parameter_words(body, base_of(address), offset, type.bits / 8);
    if (std::ranges::any_of(words, is_constant) || body.guard != kOne)
      fail_invalid("this parameter cannot be written here");
    Words fresh = body.read(value, type);
    if (type.bits < 32) {
      body.clear_on_entry(words[0]);
      fresh[0] = body.builder.insert(words[0], fresh[0], offset % 4 * 8, type.bits);
    }
    body.builder.copy(words, fresh);
    offset += type.bits / 8;
  }
}

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

void swap_wide(Body& body, const Statement& statement, Access access) {
  constexpr isa::OperandType kType{.bits = 128};
  set_shape(access, statement, kType, 1);
  Address address = read_address(body, statement.operand(1), access);
  append(address.sources, body.read(statement.operand(access.atomic.is_cas ? 3 : 2), kType));
  if (access.atomic.is_cas) append(address.sources, body.read(statement.operand(2), kType));
  const Words old = body.builder.new_registers(4);
  body.builder.emit(body.builder.graph.memory(Code::kAtomic, access, old, address.sources, address.offset));
  body.write(statement.operand(0), old, kType);
}

}  // namespace

Address read_address(Body& body, const ptx::Operand& operand, Access& access) {
  const ptx::Operand& base = base_of(operand);
  Address address{body.read_address(base), static_cast<s32>(operand.value)};
  constexpr s64 kLargestOffset = 1 << 30;
  if (const auto offset = static_cast<s64>(operand.value);
      offset < -kLargestOffset || offset > kLargestOffset) {
    address = {body.builder.add(address.sources, operand.value)};
  }
  if (access.space == Space::kGeneric) access.space = body.space_of(base);
  const bool may_be_shared = access.space == Space::kShared || access.space == Space::kGeneric;
  if (may_be_shared && body.translation.has_ranked_addresses) {
    const Words whole = body.builder.add(address.sources, static_cast<u64>(s64{address.offset}));
    address = {as_relative(body, whole, access.space)};
  }
  if (access.space == Space::kParam) {
    address.sources = body.builder.parameter_address(address.sources);
    access.space = Space::kGeneric;
  }
  if (access.space == Space::kShared || access.space == Space::kLocal) address.sources[kAddressHigh] = kZero;
  address.sources.push_back(body.guard);
  return address;
}

void set_operation(Access& access, std::string_view operation, std::string_view type) {
  access.atomic.is_cas = operation == "cas";
  access.atomic.is_exchange = operation == "exch";
  access.atomic.is_packed = type.ends_with("x2");
  access.atomic.adds = operation == "add" || operation == "inc" || operation == "dec";
  access.atomic.replaces = !access.atomic.adds && operation != "xor";
  access.atomic.is_integer_sum = operation == "add" && (type[0] == 'u' || type[0] == 's');
  access.atomic.arithmetic = value_or_fail(isa::decode_atomic(operation, type));
}

void set_shape(Access& access, const Statement& statement, isa::OperandType type, u32 length) {
  const u32 bytes = type.bits / 8 * length;
  if (bytes == 0 || bytes > 16 || length > 4)
    fail_unsupported("unsupported width in `{}`", statement.spelling());
  access.element_bytes = std::min(type.bits / 8, 8);
  access.elements = bytes / access.element_bytes;
  access.alignment = bytes;
  access.sign_extends = type.is_signed && type.bits < 32;
}

Space take_space(Statement& statement) {
  return statement
      .take<Space>({{"global", Space::kGlobal},
                    {"shared", Space::kShared},
                    {"shared::cta", Space::kShared},
                    {"shared::cluster", Space::kShared},
                    {"local", Space::kLocal},
                    {"const", Space::kConst},
                    {"param", Space::kParam},
                    {"param::entry", Space::kParam},
                    {"param::func", Space::kParam}})
      .value_or(Space::kGeneric);
}

std::optional<Scope> take_scope(Statement& statement) {
  return statement.take<Scope>(
      {{"cta", Scope::kCta}, {"cluster", Scope::kCluster}, {"gpu", Scope::kGpu}, {"sys", Scope::kGpu}});
}

size_t take_cache_hints(Statement& statement) {
  const bool has_policy = statement.take("L2::cache_hint");
  statement.take_prefixed("L1::");
  statement.take_prefixed("L2::");
  return has_policy ? 1 : 0;
}

void translate_load(Body& body, Statement& statement) {
  Access access = take_access(statement, Access::Kind::kLoad);
  access.is_read_only = statement.take("nc") || statement.is("ldu");
  const u32 length = statement.take_vector_length();
  const isa::OperandType type = statement.take_type();
  statement.finish(2 + take_cache_hints(statement));
  if (is_long_vector(type, length)) return translate_long_vector(body, statement, access, type, length);
  set_shape(access, statement, type, length);
  const std::vector<ptx::Operand> targets = body.elements(statement.operand(0), length);
  if (body.is_parameter(base_of(statement.operand(1)))) {
    return load_parameter(body, statement.operand(1), targets, type);
  }

  const Address address = read_address(body, statement.operand(1), access);
  std::vector<Words> places;
  Words results;
  for (const ptx::Operand& target : targets)
    append(results, places.emplace_back(body.place_for(target, type)));
  body.builder.emit(body.builder.graph.memory(Code::kLoad, access, results, address.sources, address.offset));
  for (u32 i = 0; i < length; ++i) body.write(targets[i], places[i], type);
}

void translate_store(Body& body, Statement& statement) {
  if (statement.take("async")) return translate_async_store(body, statement);
  if (statement.take("bulk")) return translate_bulk_store(body, statement);
  Access access = take_access(statement, Access::Kind::kStore);
  const u32 length = statement.take_vector_length();
  const isa::OperandType type = statement.take_type();
  statement.finish(2 + take_cache_hints(statement));
  if (is_long_vector(type, length)) return translate_long_vector(body, statement, access, type, length);
  set_shape(access, statement, type, length);
  const std::vector<ptx::Operand> values = body.elements(statement.operand(1), length);
  if (body.is_parameter(base_of(statement.operand(0)))) {
    return store_parameter(body, statement.operand(0), values, type);
  }

  Address address = read_address(body, statement.operand(0), access);
  for (const ptx::Operand& value : values) append(address.sources, body.read(value, type));
  body.builder.emit(body.builder.graph.memory(Code::kStore, access, {}, address.sources, address.offset));
}

void translate_atomic(Body& body, Statement& statement) {
  if (statement.is("red") && statement.take("async")) return translate_async_store(body, statement);
  Access access = take_access(statement, Access::Kind::kAtomic);
  const std::string_view operation =
      statement.take_any({"add", "inc", "dec", "min", "max", "and", "or", "xor", "exch", "cas"});
  access.atomic.is_reduction = statement.is("red");
  access.atomic.is_bare = access.order == Order::kWeak && !access.atomic.is_reduction;
  if (access.order == Order::kWeak) access.order = Order::kRelaxed;
  statement.take("noftz");
  const u32 length = statement.take_vector_length();
  set_operation(access, operation, statement.take_type_name());
  const size_t at = access.atomic.is_reduction ? 0 : 1;  // the address, which the values follow
  statement.finish(at + (access.atomic.is_cas ? 3 : 2) + take_cache_hints(statement));
  const isa::OperandType type = access.atomic.arithmetic.type;
  if (type.bits == 128) {
    if (access.atomic.is_reduction || length > 1) fail_invalid("there is no `{}`", statement.spelling());
    return swap_wide(body, statement, access);
  }
  set_shape(access, statement, type, 1);

  // Each element of a vector is an atomic operation of its own.
  const Address address = read_address(body, statement.operand(at), access);
  const std::vector<ptx::Operand> values = body.elements(statement.operand(at + 1), length);
  std::vector<Words> results;
  for (u32 i = 0; i < length; ++i) {
    Words sources = address.sources;
    append(sources, body.read(values[i], type));
    if (access.atomic.is_cas) append(sources, body.read(statement.operand(at + 2), type));
    results.push_back(body.builder.new_registers(access.atomic.is_reduction ? 0 : type.slots()));
    access.alignment = access.element_bytes * (i == 0 ? length : 1);
    const s32 offset = address.offset + static_cast<s32>(i * access.element_bytes);
    body.builder.emit(body.builder.graph.memory(Code::kAtomic, access, results.back(), sources, offset));
  }
  if (access.atomic.is_reduction) return;
  const std::vector<ptx::Operand> targets = body.elements(statement.operand(0), length);
  for (u32 i = 0; i < length; ++i) body.write(targets[i], results[i], type);
}

void translate_alloca(Body& body, Statement& statement) {
  const isa::OperandType type = statement.take_type();
  statement.finish(statement.operand_count() == 3 ? 3 : 2);
  const Reg address = body.grow_stack(body.read(statement.operand(1), type)[0]);
  body.write(statement.operand(0), {address}, kWord);
}

void translate_stack_pointer(Body& body, Statement& statement) {
  const isa::OperandType type = statement.take_type();
  statement.finish(1);
  const Reg top = body.frame_end().base;
  if (statement.is("stacksave")) return body.write(statement.operand(0), {top}, kWord);
  body.builder.copy(top, body.read(statement.operand(0), type)[0]);
}

void translate_fence(Body& body, Statement& statement) {
  if (statement.take("proxy")) return translate_proxy_fence(body, statement);
  if (statement.take("mbarrier_init")) return translate_init_fence(body, statement);
  const bool is_restricted =
      !statement.take_any({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"}).empty();
  const std::string_view order = statement.take_any({"sc", "acq_rel", "acquire", "release"});
  const std::optional<Scope> scope = statement.take("gl") ? Scope::kGpu : take_scope(statement);
  statement.finish(0);
  if (!scope) fail_invalid("`{}` has no scope", statement.spelling());
  const Fence fence{.scope = *scope,
                    .acquires = order != "release",
                    .releases = order != "acquire",
                    .is_restricted = is_restricted};
  body.builder.emit(Code::kFence, fence, {}, {});
}

}  // namespace warpsan::lower
