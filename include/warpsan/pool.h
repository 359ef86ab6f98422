// Lets an allocator that cuts device memory into pieces tell warpsan about them; docs/pools.md is the manual.
// Each piece is then checked as an allocation of its own: it has bounds, a name and a lifetime, and starts
// undefined.
//
// Outside warpsan these functions do nothing. They are for host code, and need only C++11 and `dlsym`.
#pragma once

#include <dlfcn.h>

#include <cstddef>

namespace warpsan {
namespace detail {

// Null outside warpsan.
template <typename Function>
Function* entry_point(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

}  // namespace detail

// From now on, kernels may touch these bytes only within a live piece. A pool may lie in a piece of another.
inline void declare_pool(const void* base, std::size_t bytes) {
  static const auto call = detail::entry_point<decltype(declare_pool)>("warpsan_declare_pool");
  if (call != nullptr) call(base, bytes);
}

// Retires all its pieces.
inline void reset_pool(const void* base, std::size_t bytes) {
  static const auto call = detail::entry_point<decltype(reset_pool)>("warpsan_reset_pool");
  if (call != nullptr) call(base, bytes);
}

// Makes it ordinary memory again. There is no need to before `cudaFree`.
inline void retire_pool(const void* base, std::size_t bytes) {
  static const auto call = detail::entry_point<decltype(retire_pool)>("warpsan_retire_pool");
  if (call != nullptr) call(base, bytes);
}

// Reports use the name, which is copied.
inline void declare_piece(const void* start, std::size_t bytes, const char* name = nullptr) {
  static const auto call =
      detail::entry_point<void(const void*, std::size_t, const char*)>("warpsan_declare_piece");
  if (call != nullptr) call(start, bytes, name);
}

// It keeps its contents, and any new bytes are undefined.
inline void resize_piece(const void* start, std::size_t bytes) {
  static const auto call = detail::entry_point<decltype(resize_piece)>("warpsan_resize_piece");
  if (call != nullptr) call(start, bytes);
}

// Work that has been issued already may still use it.
inline void retire_piece(const void* start) {
  static const auto call = detail::entry_point<decltype(retire_piece)>("warpsan_retire_piece");
  if (call != nullptr) call(start);
}

// Bytes to leave unused after each piece, since an overrun that lands in another live piece is not seen. It
// is 0 outside warpsan.
inline std::size_t red_zone_bytes() {
  static const bool is_checked = detail::entry_point<void()>("warpsan_declare_piece") != nullptr;
  return is_checked ? 256 : 0;
}

}  // namespace warpsan
