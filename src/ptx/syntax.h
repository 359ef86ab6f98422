// The syntax tree of a PTX module. It records what was written; `lower/` gives it meaning.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/dim3.h"

namespace warpsan::ptx {

enum class Space : u8 { kReg, kParam, kLocal, kShared, kConst, kGlobal };

// Whether other modules see a definition: .visible, or .weak and .common.
enum class Linkage : u8 { kInternal, kVisible, kWeak };

inline constexpr u32 kNone = ~u32{0};

// One link of a `.loc` chain.
struct Location {
  u32 file = 0;  // index into Module::files
  u32 line = 0;
  u32 column = 0;
  std::string function;    // mangled name of the inlined function; empty at the root of a chain
  u32 inlined_at = kNone;  // index into Module::locations, always of an earlier entry
};

struct Operand {
  enum class Kind : u8 {
    kRegister,  // `index` is into Function::registers
    kVariable,  // `index` is into Function::variables; `value` is an added offset
    kLabel,     // `index` is into Function::labels
    kName,      // not declared in the function: `%tid.x`, `WARP_SZ`, a module's variable or function, a
                // call prototype; `value` is an added offset
    kInteger,   // `value`, in two's complement
    kFloat32,   // `value` holds the bits of a 0f literal
    kFloat64,   // `value` holds the bits of a 0d or decimal literal
    kSink,      // _
    kAddress,   // [elements[0] + value]; further elements follow commas, as in tex and tensor copies
    kVector,    // {elements}
    kList,      // (elements), in a call
    kPair,      // elements[0]|elements[1]
  };

  Kind kind = Kind::kInteger;
  bool negated = false;  // !p, or -r
  u32 index = 0;
  u64 value = 0;
  std::string name;  // for kName; for kRegister, a selector such as "b0", "h1" or "x", if there is one
  std::vector<Operand> elements;
};

struct Instruction {
  std::string opcode;                  // "ld"
  std::vector<std::string> modifiers;  // {"global", "L2::128B", "v4", "f32"}, in the order written
  std::optional<Operand> guard;        // a kRegister
  std::vector<Operand> operands;
  u32 location = kNone;  // the `.loc` in force, as an index into Module::locations
  u32 line = 0;          // in the PTX text
  u32 column = 0;
  std::string text;  // as written up to the semicolon, with each run of white space made one blank
};

// `.reg .b32 %r<100>` declares a hundred of these; only those that are used are listed.
struct Register {
  std::string name;
  u32 bits = 32;  // 1 for a predicate
  u32 vector_length = 1;
};

// An address within an initialiser, known only once the module is loaded.
struct Relocation {
  u64 offset = 0;
  u32 bytes = 8;       // how many bytes of the address are stored there
  u32 first_byte = 0;  // and from which one on: 0xFF00(x) stores byte 1 alone
  std::string symbol;
  s64 addend = 0;
};

struct Variable {
  std::string name;
  Space space = Space::kGlobal;
  u64 size = 0;  // in bytes; 0 for an array with no size
  u32 alignment = 1;
  bool is_array = false;
  bool is_extern = false;
  bool is_managed = false;
  std::vector<u8> initial;  // may be shorter than `size`: the rest is zero
  std::vector<Relocation> relocations;
  u32 line = 0;
  Linkage linkage = Linkage::kInternal;
};

struct Label {
  std::string name;
  u32 instruction = 0;       // the one that follows it; may be one past the last
  std::vector<u32> targets;  // for a `.branchtargets` list: indices into Function::labels
};

struct UnreadBody;
struct DebugInfo;

// Names are resolved while parsing, so nested braces leave no trace: two declarations of one name in
// different scopes are two entries.
struct Function {
  std::string name;
  bool is_kernel = false;
  bool has_body = false;
  std::vector<Operand> parameters;  // each a kVariable, or a kRegister for a `.reg` parameter
  std::vector<Operand> results;
  std::vector<Register> registers;
  std::vector<Variable> variables;  // parameters, and all else that it declares outside `.reg`
  std::vector<Label> labels;
  std::vector<Instruction> instructions;
  std::optional<u32> max_threads;       // the product of .maxntid
  std::optional<u32> required_threads;  // the product of .reqntid
  std::optional<u32> max_registers;     // .maxnreg
  std::optional<Dim3> required_cluster;
  std::optional<u32> max_cluster_blocks;  // .maxclusterrank
  bool needs_cluster = false;             // .explicitcluster
  bool counts_clusters = false;           // .blocksareclusters
  u32 line = 0;
  Linkage linkage = Linkage::kInternal;
  std::shared_ptr<UnreadBody> unread;      // set while the body has only been skipped
  std::shared_ptr<const DebugInfo> debug;  // of its unit, if that was compiled with -G
};

using Names = std::map<std::string, std::string, std::less<>>;

struct Module {
  u32 version = 0;  // 90 for PTX 9.0
  u32 target = 0;   // 90 for sm_90 and sm_90a
  std::string target_suffix;
  std::vector<Variable> variables;
  std::vector<Function> functions;  // one entry a name: a definition replaces its declarations
  std::vector<Location> locations;  // equal chains are one entry
  std::vector<std::string> files;   // lexically normalised
  // From each `.alias` to its function. Operands and relocations already name the function itself.
  Names aliases;

  const Function* find_function(std::string_view name) const;
};

// Changes the names in operands and initialisers, from each key to its value.
void replace_uses(Module& module, const Names& replacements);
// Drops the declarations of aliases, and makes their uses name their targets.
void apply_aliases(Module& module);

}  // namespace warpsan::ptx
