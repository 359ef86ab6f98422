// A kernel or a function: its header, its performance directives and its body.
#pragma once

#include "ptx/declaration.h"
#include "ptx/line_table.h"
#include "ptx/syntax.h"
#include "ptx/tokens.h"

namespace warpsan::ptx {

struct ParsedFunction {
  Token name;
  Function function;
};

// Reads from `.entry` or `.func` on.
ParsedFunction parse_function(Tokens& tokens, DeclarationParser& declarations, LineTable& lines,
                              bool skips_body);

// Reads what follows `.pragma`. Pragmas are hints to the optimiser, and change no meaning.
void parse_pragma(Tokens& tokens);

}  // namespace warpsan::ptx
