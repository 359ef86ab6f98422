// Every entry point of the real runtime exists here, so that any program loads. Those that no other file
// defines say so when they are called, and make the run incomplete.

namespace warpsan::cudart {

int refuse_call(const char* name);

}  // namespace warpsan::cudart

#define WARPSAN_CALL(name)                                          \
  extern "C" [[gnu::weak, gnu::visibility("default")]] int name() { \
    return warpsan::cudart::refuse_call(#name);                     \
  }

#include "all_calls.inc"
