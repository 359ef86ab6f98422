// The numbers and layouts are those of DWARF version 2. Registers are named as NVIDIA's "PTX Writer's Guide
// to Interoperability" says: by a number whose bytes spell the name.
#include "ptx/debug_info.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

namespace warpsan::ptx {
namespace {

namespace tag {
constexpr u64 kArray = 0x01, kClass = 0x02, kParameter = 0x05, kMember = 0x0D, kPointer = 0x0F,
              kReference = 0x10, kStruct = 0x13, kTypedef = 0x16, kInheritance = 0x1C, kSubrange = 0x21,
              kConst = 0x26, kSubprogram = 0x2E, kVariable = 0x34, kVolatile = 0x35, kRestrict = 0x37,
              kRvalueReference = 0x42;
}  // namespace tag

namespace attribute {
constexpr u64 kLocation = 0x02, kName = 0x03, kByteSize = 0x0B, kUpperBound = 0x2F, kAbstractOrigin = 0x31,
              kCount = 0x37, kMemberLocation = 0x38, kSpecification = 0x47, kType = 0x49,
              kLinkageName = 0x2007;
}  // namespace attribute

namespace form {
constexpr u64 kAddress = 0x01, kBlock2 = 0x03, kBlock4 = 0x04, kData2 = 0x05, kData4 = 0x06, kData8 = 0x07,
              kString = 0x08, kBlock = 0x09, kBlock1 = 0x0A, kData1 = 0x0B, kFlag = 0x0C, kSigned = 0x0D,
              kUnsigned = 0x0F, kSectionReference = 0x10, kReference4 = 0x13;
}  // namespace form

namespace operation {
constexpr u64 kAddress = 0x03, kPlusConstant = 0x23, kRegister = 0x90;
}  // namespace operation

constexpr u64 kLargestType = u64{1} << 30;
constexpr u32 kDeepestType = 200;

struct Unreadable {};

class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(std::string_view bytes) : bytes_(bytes) {}

  size_t position() const { return position_; }
  bool is_at_end() const { return position_ == bytes_.size(); }

  // The next bytes, at the positions that they have here.
  Cursor take(u64 count) {
    if (count > bytes_.size() - position_) throw Unreadable();
    Cursor part(bytes_.substr(0, position_ + count));
    part.position_ = std::exchange(position_, position_ + count);
    return part;
  }
  u64 fixed(u32 count) {
    const size_t first = take(count).position_;
    u64 value = 0;
    for (u32 i = 0; i < count; ++i) value |= u64{static_cast<u8>(bytes_[first + i])} << 8 * i;
    return value;
  }
  u64 leb128() {
    u64 value = 0;
    for (u32 shift = 0;; shift += 7) {
      const u64 byte = fixed(1);
      if (shift < 64) value |= (byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
  }
  std::string_view string() {
    const size_t first = position_;
    while (fixed(1) != 0) continue;
    return bytes_.substr(first, position_ - 1 - first);
  }

 private:
  std::string_view bytes_;
  size_t position_ = 0;
};

struct Abbreviation {
  u64 tag = 0;
  bool has_children = false;
  std::vector<std::pair<u64, u64>> attributes;  // each with its form
};

using Abbreviations = std::unordered_map<u64, Abbreviation>;

Abbreviations read_abbreviations(Cursor cursor) {
  Abbreviations all;
  while (const u64 code = cursor.leb128()) {
    Abbreviation& each = all[code] = {.tag = cursor.leb128(), .has_children = cursor.fixed(1) != 0};
    for (;;) {
      const u64 name = cursor.leb128();
      const u64 encoding = cursor.leb128();
      if (name == 0) break;
      each.attributes.emplace_back(name, encoding);
    }
  }
  return all;
}

struct Value {
  u64 number = 0;
  std::string_view text;
  Cursor block;
};

Value read_value(Cursor& cursor, u64 encoding) {
  switch (encoding) {
    case form::kData1:
    case form::kFlag:
      return {cursor.fixed(1)};
    case form::kData2:
      return {cursor.fixed(2)};
    case form::kData4:
    case form::kReference4:
      return {cursor.fixed(4)};
    case form::kData8:
    case form::kAddress:
    case form::kSectionReference:
      return {cursor.fixed(8)};
    case form::kSigned:
    case form::kUnsigned:
      return {cursor.leb128()};
    case form::kString:
      return {.text = cursor.string()};
    case form::kBlock:
      return {.block = cursor.take(cursor.leb128())};
    case form::kBlock1:
      return {.block = cursor.take(cursor.fixed(1))};
    case form::kBlock2:
      return {.block = cursor.take(cursor.fixed(2))};
    case form::kBlock4:
      return {.block = cursor.take(cursor.fixed(4))};
    default:
      throw Unreadable();
  }
}

// A debugging information entry. It refers to others by their offsets, and 0 stands for none.
struct Entry {
  u64 tag = 0;
  std::string_view name;
  std::string_view linkage_name;
  u64 type = 0;
  u64 origin = 0;    // which has the attributes that this one leaves out
  u64 function = 0;  // that it lies in
  u64 size = 0;      // in bytes, or for a dimension in elements
  Cursor location;
  std::vector<u64> children;

  void set(u64 name_of_attribute, const Value& value) {
    if (name_of_attribute == attribute::kName) name = value.text;
    if (name_of_attribute == attribute::kLinkageName) linkage_name = value.text;
    if (name_of_attribute == attribute::kType) type = value.number;
    if (name_of_attribute == attribute::kAbstractOrigin || name_of_attribute == attribute::kSpecification)
      origin = value.number;
    if (name_of_attribute == attribute::kByteSize || name_of_attribute == attribute::kCount)
      size = value.number;
    if (name_of_attribute == attribute::kUpperBound) size = value.number + 1;
    if (name_of_attribute == attribute::kLocation || name_of_attribute == attribute::kMemberLocation)
      location = value.block;
  }
};

// For an expression that does no more than add a constant.
std::optional<u32> offset_in(Cursor expression) {
  if (expression.is_at_end() || expression.fixed(1) != operation::kPlusConstant) return std::nullopt;
  const u64 offset = expression.leb128();
  return expression.is_at_end() && offset < kLargestType ? std::optional<u32>(offset) : std::nullopt;
}

class DebugReader {
 public:
  explicit DebugReader(const DebugSection& section) : section_(section) {}

  std::shared_ptr<const DebugInfo> read(const Abbreviations& abbreviations) && {
    read_entries(abbreviations);
    for (const auto& [offset, entry] : entries_) {
      if (entry.tag == tag::kVariable || entry.tag == tag::kParameter) add_variable(entry);
    }
    // Reading one target may find more pointers.
    while (!pointers_.empty()) {
      const auto [pointer, target] = pointers_.back();
      pointers_.pop_back();
      pointer->target = type_at(target, 0);
    }
    return std::move(info_);
  }

 private:
  void read_entries(const Abbreviations& abbreviations) {
    constexpr u32 kHeaderBytes = 11;
    Cursor cursor(section_.bytes);
    cursor.take(kHeaderBytes);
    std::vector<u64> parents;
    do {
      const u64 offset = cursor.position();
      const u64 code = cursor.leb128();
      if (code == 0 && !parents.empty()) {
        parents.pop_back();
        continue;
      }
      const auto abbreviation = abbreviations.find(code);
      if (abbreviation == abbreviations.end()) throw Unreadable();
      Entry& entry = entries_[offset] = {.tag = abbreviation->second.tag};
      for (const auto& [name, encoding] : abbreviation->second.attributes)
        entry.set(name, read_value(cursor, encoding));
      if (!parents.empty()) {
        Entry& parent = entries_[parents.back()];
        parent.children.push_back(offset);
        entry.function = parent.tag == tag::kSubprogram ? parents.back() : parent.function;
      }
      if (abbreviation->second.has_children) parents.push_back(offset);
    } while (!parents.empty() && !cursor.is_at_end());
  }

  const Entry& entry_at(u64 offset) const {
    static const Entry kNothing;
    const auto found = entries_.find(offset);
    return found == entries_.end() ? kNothing : found->second;
  }

  // An inlined copy has a definition as its origin, and that may have a declaration as its own.
  template <typename T>
  T inherited(const Entry& entry, T Entry::*field) const {
    const Entry& origin = entry_at(entry.origin);
    if (entry.*field != T()) return entry.*field;
    return origin.*field != T() ? origin.*field : entry_at(origin.origin).*field;
  }

  void add_variable(const Entry& entry) {
    Cursor location = entry.location;
    if (location.is_at_end()) return;
    const u64 first = location.fixed(1);
    const DebugType* type = type_at(inherited(entry, &Entry::type), 0);
    if (first == operation::kRegister) {
      std::string name;
      for (u64 letters = location.leb128(); letters != 0; letters >>= 8)
        name.insert(name.begin(), static_cast<char>(letters));
      const std::string function(inherited(entry_at(entry.function), &Entry::linkage_name));
      if (location.is_at_end()) info_->in_registers[function].emplace(name, type);
    } else if (first == operation::kAddress) {
      const auto symbol = section_.symbols.find(location.take(8).position());
      const std::optional<u32> offset = location.is_at_end() ? 0 : offset_in(location);
      if (symbol == section_.symbols.end() || !offset) return;
      info_->in_memory[std::string(symbol->second)].emplace(
          *offset, DebugInfo::Variable{std::string(inherited(entry, &Entry::name)), type});
    }
  }

  const DebugType* type_at(u64 offset, u32 depth) {
    if (const auto known = types_.find(offset); known != types_.end()) return known->second;
    if (depth == kDeepestType) throw Unreadable();
    const Entry& entry = entry_at(offset);
    if (entry.tag == tag::kTypedef || entry.tag == tag::kConst || entry.tag == tag::kVolatile ||
        entry.tag == tag::kRestrict) {
      return type_at(entry.type, depth + 1);
    }
    DebugType type{.size = static_cast<u32>(entry.size < kLargestType ? entry.size : 0)};
    if (entry.tag == tag::kArray) type = read_array(entry, depth);
    if (entry.tag == tag::kStruct || entry.tag == tag::kClass) read_members(entry, depth, type);
    if (entry.tag == tag::kPointer) type = {DebugType::Kind::kPointer, 8};
    if (entry.tag == tag::kReference || entry.tag == tag::kRvalueReference)
      type = {DebugType::Kind::kReference, 8};
    DebugType& kept = info_->types.emplace_back(std::move(type));
    if (kept.kind == DebugType::Kind::kPointer || kept.kind == DebugType::Kind::kReference)
      pointers_.emplace_back(&kept, entry.type);
    return types_[offset] = &kept;
  }

  DebugType read_array(const Entry& entry, u32 depth) {
    const DebugType* element = type_at(entry.type, depth + 1);
    u64 size = element->size;
    for (const u64 child : entry.children) {
      const Entry& dimension = entry_at(child);
      if (dimension.tag == tag::kSubrange) size *= std::min(dimension.size, kLargestType);
      if (size >= kLargestType) size = 0;
    }
    return {DebugType::Kind::kArray, static_cast<u32>(size),
            element->kind == DebugType::Kind::kArray ? element->target : element};
  }

  void read_members(const Entry& entry, u32 depth, DebugType& type) {
    type.kind = DebugType::Kind::kStruct;
    for (const u64 child : entry.children) {
      const Entry& member = entry_at(child);
      if (member.tag != tag::kMember && member.tag != tag::kInheritance) continue;
      if (const std::optional<u32> offset = offset_in(member.location))
        type.members.push_back({std::string(member.name), *offset, type_at(member.type, depth + 1)});
    }
  }

  const DebugSection& section_;
  std::map<u64, Entry> entries_;
  std::unordered_map<u64, const DebugType*> types_;
  std::vector<std::pair<DebugType*, u64>> pointers_;  // whose targets have yet to be read
  std::shared_ptr<DebugInfo> info_ = std::make_shared<DebugInfo>();
};

u32 width_of(const Token& directive) {
  if (directive.is(".b8")) return 1;
  if (directive.is(".b16")) return 2;
  if (directive.is(".b32")) return 4;
  return directive.is(".b64") ? 8 : 0;
}

}  // namespace

DebugSection DebugSection::parse(Tokens& tokens) {
  const Tokens start = tokens;
  DebugSection section;
  tokens.expect("{");
  while (const u32 width = width_of(tokens.peek())) {
    tokens.take();
    do {
      const Token item = tokens.take();
      const bool is_number = item.kind == Token::Kind::kInteger;
      if (!is_number) section.symbols.emplace(section.bytes.size(), item.text);
      for (u32 i = 0; i < width; ++i) section.bytes += static_cast<char>(is_number ? item.value >> 8 * i : 0);
      // A place in another section, which is not read.
      if (!is_number && tokens.accept("+")) tokens.take();
    } while (tokens.accept(","));
  }
  if (tokens.accept("}")) return section;
  tokens = start;
  tokens.skip_block();
  return {};
}

std::shared_ptr<const DebugInfo> read_debug_info(const DebugSection& abbreviations,
                                                 const DebugSection& entries) {
  try {
    return DebugReader(entries).read(read_abbreviations(Cursor(abbreviations.bytes)));
  } catch (const Unreadable&) {
    return nullptr;
  }
}

}  // namespace warpsan::ptx
