#include "host/files.h"

#include <stdio_ext.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <thread>

// glibc's list of the open streams, linked through `_chain`.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" FILE* _IO_list_all;

namespace warpsan::host {
namespace {

bool lock_soon(FILE* file) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
  while (ftrylockfile(file) != 0) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

void print_with_call_lock(std::string_view text) {
  if (lock_soon(stdout)) {
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
    return funlockfile(stdout);
  }
  // The stream's holder is in the middle of its own output, so this goes ahead of it.
  while (!text.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fileno_unlocked(stdout), text.data(), text.size()));
    if (written < 0) return;
    text.remove_prefix(written);
  }
}

bool empty_file_buffers(Range page) {
  for (FILE* file = _IO_list_all; file != nullptr; file = file->_chain) {
    if (!page.overlaps(Range::of(file->_IO_buf_base, __fbufsize(file)))) continue;
    if (__freadable(file) != 0 || ftrylockfile(file) != 0) return false;
    std::fflush(file);
    funlockfile(file);
  }
  return true;
}

}  // namespace warpsan::host
