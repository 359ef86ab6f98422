// Functions of the C library that have to know of protected host memory. Each then calls the real one.
#undef _FORTIFY_SOURCE  // which would define some of them inline

#include <malloc.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>

#include "api/common/entry_points.h"
#include "cuda/host_code.h"
#include "host/next_definition.h"

using warpsan::u64;
using warpsan::cuda::IoBuffer;
using warpsan::host::Lifetime;
using warpsan::host::Range;

namespace {

constexpr auto kReads = IoBuffer::Use::kRead;
constexpr auto kWrites = IoBuffer::Use::kWrite;

template <typename Call>
ssize_t with_pieces(const char* name, std::span<const iovec> pieces, IoBuffer::Use use, const Call& call) {
  if (pieces.empty() || pieces.size() > IOV_MAX) return call();
  const IoBuffer first(name, Range::of(pieces[0].iov_base, pieces[0].iov_len), use);
  return with_pieces(name, pieces.subspan(1), use, call);
}

template <typename Call>
size_t with_file(const char* name, const void* data, size_t bytes, IoBuffer::Use use, const FILE* file,
                 const Call& call) {
  const IoBuffer buffer(name, Range::of(data, bytes), use);
  const IoBuffer own(name, Range::of(file->_IO_buf_base, file->_IO_buf_end - file->_IO_buf_base),
                     IoBuffer::Use::kInternal);
  return call();
}

// See host::change_action.
const sigset_t* without_faults(int how, const sigset_t* signals, sigset_t& room) {
  if (signals == nullptr || how == SIG_UNBLOCK) return signals;
  room = *signals;
  sigdelset(&room, SIGSEGV);
  return &room;
}

struct Allocator {
  decltype(&::free) free = nullptr;
  decltype(&::realloc) realloc = nullptr;
};

// `dlsym` frees the last message of `dlerror`, which may itself be our caller. So that one is leaked.
[[gnu::tls_model("initial-exec")]] thread_local bool is_finding_allocator = false;

const Allocator& next_allocator() {
  static const Allocator kAllocator = [] {
    is_finding_allocator = true;
    const Allocator found{WARPSAN_NEXT(free), WARPSAN_NEXT(realloc)};
    is_finding_allocator = false;
    return found;
  }();
  return kAllocator;
}

void note_release(void* block) {
  if (block != nullptr && Lifetime::are_any())
    Lifetime::note_release(Range::of(block, malloc_usable_size(block)));
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,readability-identifier-naming)

WARPSAN_EXPORT void free(void* block) noexcept {
  if (is_finding_allocator) return;
  note_release(block);
  const bool was_freeing = std::exchange(warpsan::cuda::is_freeing, true);
  next_allocator().free(block);
  warpsan::cuda::is_freeing = was_freeing;
}

WARPSAN_EXPORT void* realloc(void* block, size_t size) noexcept {
  note_release(block);
  return next_allocator().realloc(block, size);
}

WARPSAN_EXPORT int munmap(void* address, size_t size) noexcept {
  if (Lifetime::are_any()) Lifetime::note_release(Range::of(address, size));
  return WARPSAN_NEXT(munmap)(address, size);
}

WARPSAN_EXPORT int sigaction(int number, const struct sigaction* action, struct sigaction* old) noexcept {
  return warpsan::host::change_action(number, action, old);
}

WARPSAN_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
  if (number != SIGSEGV) return WARPSAN_NEXT(signal)(number, handler);
  struct sigaction action {};
  struct sigaction old {};
  action.sa_handler = handler;
  warpsan::host::change_action(number, &action, &old);
  return old.sa_handler;
}

WARPSAN_EXPORT int sigprocmask(int how, const sigset_t* signals, sigset_t* old) noexcept {
  sigset_t room;
  return WARPSAN_NEXT(sigprocmask)(how, without_faults(how, signals, room), old);
}

WARPSAN_EXPORT int pthread_sigmask(int how, const sigset_t* signals, sigset_t* old) noexcept {
  sigset_t room;
  return WARPSAN_NEXT(pthread_sigmask)(how, without_faults(how, signals, room), old);
}

// These are what `_FORTIFY_SOURCE` calls.
extern "C" {
ssize_t __read_chk(int file, void* data, size_t size, size_t room);
ssize_t __pread_chk(int file, void* data, size_t size, off_t offset, size_t room);
ssize_t __pread64_chk(int file, void* data, size_t size, off_t offset, size_t room);
ssize_t __recv_chk(int file, void* data, size_t size, size_t room, int flags);
size_t __fread_chk(void* data, size_t room, size_t size, size_t count, FILE* file);
}

// Each has the parameters `data` and `size`.
#define WARPSAN_TRANSFER(name, use, parameters, arguments)                           \
  WARPSAN_EXPORT ssize_t name parameters {                                           \
    const IoBuffer buffer(#name, Range::of(reinterpret_cast<u64>(data), size), use); \
    return WARPSAN_NEXT(name) arguments;                                             \
  }

// clang-format off
WARPSAN_TRANSFER(read, kWrites, (int file, void* data, size_t size), (file, data, size))
WARPSAN_TRANSFER(__read_chk, kWrites, (int file, void* data, size_t size, size_t room), (file, data, size, room))
WARPSAN_TRANSFER(pread, kWrites, (int file, void* data, size_t size, off_t at), (file, data, size, at))
WARPSAN_TRANSFER(pread64, kWrites, (int file, void* data, size_t size, off_t at), (file, data, size, at))
WARPSAN_TRANSFER(__pread_chk, kWrites, (int file, void* data, size_t size, off_t at, size_t room),
                 (file, data, size, at, room))
WARPSAN_TRANSFER(__pread64_chk, kWrites, (int file, void* data, size_t size, off_t at, size_t room),
                 (file, data, size, at, room))
WARPSAN_TRANSFER(recv, kWrites, (int file, void* data, size_t size, int flags), (file, data, size, flags))
WARPSAN_TRANSFER(__recv_chk, kWrites, (int file, void* data, size_t size, size_t room, int flags),
                 (file, data, size, room, flags))
WARPSAN_TRANSFER(recvfrom, kWrites, (int file, void* data, size_t size, int flags, sockaddr* peer, socklen_t* length),
                 (file, data, size, flags, peer, length))
WARPSAN_TRANSFER(getrandom, kWrites, (void* data, size_t size, unsigned flags), (data, size, flags))
WARPSAN_TRANSFER(write, kReads, (int file, const void* data, size_t size), (file, data, size))
WARPSAN_TRANSFER(pwrite, kReads, (int file, const void* data, size_t size, off_t at), (file, data, size, at))
WARPSAN_TRANSFER(pwrite64, kReads, (int file, const void* data, size_t size, off_t at), (file, data, size, at))
WARPSAN_TRANSFER(send, kReads, (int file, const void* data, size_t size, int flags), (file, data, size, flags))
WARPSAN_TRANSFER(sendto, kReads,
                 (int file, const void* data, size_t size, int flags, const sockaddr* peer, socklen_t length),
                 (file, data, size, flags, peer, length))
// clang-format on

#define WARPSAN_GATHER(name, use, list, parameters, arguments)                          \
  WARPSAN_EXPORT ssize_t name parameters {                                              \
    return with_pieces(#name, list, use, [&] { return WARPSAN_NEXT(name) arguments; }); \
  }

// clang-format off
WARPSAN_GATHER(readv, kWrites, std::span(pieces, count), (int file, const iovec* pieces, int count),
               (file, pieces, count))
WARPSAN_GATHER(preadv, kWrites, std::span(pieces, count), (int file, const iovec* pieces, int count, off_t at),
               (file, pieces, count, at))
WARPSAN_GATHER(recvmsg, kWrites, std::span(message->msg_iov, message->msg_iovlen),
               (int file, msghdr* message, int flags), (file, message, flags))
WARPSAN_GATHER(writev, kReads, std::span(pieces, count), (int file, const iovec* pieces, int count),
               (file, pieces, count))
WARPSAN_GATHER(pwritev, kReads, std::span(pieces, count), (int file, const iovec* pieces, int count, off_t at),
               (file, pieces, count, at))
WARPSAN_GATHER(sendmsg, kReads, std::span(message->msg_iov, message->msg_iovlen),
               (int file, const msghdr* message, int flags), (file, message, flags))
// clang-format on

WARPSAN_EXPORT size_t fread(void* data, size_t size, size_t count, FILE* file) {
  return with_file("fread", data, size * count, kWrites, file,
                   [&] { return WARPSAN_NEXT(fread)(data, size, count, file); });
}

WARPSAN_EXPORT size_t __fread_chk(void* data, size_t room, size_t size, size_t count, FILE* file) {
  return with_file("fread", data, size * count, kWrites, file,
                   [&] { return WARPSAN_NEXT(__fread_chk)(data, room, size, count, file); });
}

WARPSAN_EXPORT size_t fwrite(const void* data, size_t size, size_t count, FILE* file) {
  return with_file("fwrite", data, size * count, kReads, file,
                   [&] { return WARPSAN_NEXT(fwrite)(data, size, count, file); });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,readability-identifier-naming)
// NOLINTEND(bugprone-macro-parentheses)
