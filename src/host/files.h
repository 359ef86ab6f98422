// The C library's FILE streams, for a thread that holds the call lock.
//
// Such a thread must not wait for a stream's lock: its holder may have faulted on a protected page in the
// middle of `printf`, and be waiting for the call lock in turn.
#pragma once

#include <string_view>

#include "host/range.h"

namespace warpsan::host {

// Writes to standard output, after what the program has written there, and flushes it.
void print_with_call_lock(std::string_view text);

// The library reads and writes its buffers by system calls that cannot be intercepted, and that fail on a
// protected page. This flushes those that lie in the page, and returns whether it may then be protected.
bool empty_file_buffers(Range page);

}  // namespace warpsan::host
