#include "api/runtime/copies.h"

namespace warpsan::runtime {
namespace {

using cuda::Copy;
using cuda::Rows;

// One end of a copy of a box.
struct End {
  Rows rows;
  u64 element_bytes = 0;  // only an array has elements
};

StatusOr<End> end_of(Context& context, cudaArray_t handle, const cudaPitchedPtr& pointer, cudaPos at,
                     cudaExtent extent) {
  if ((handle == nullptr) == (pointer.ptr == nullptr)) return refuse(Status::kInvalidValue);
  if (handle == nullptr) {
    // A single row needs no pitch.
    const u64 pitch = pointer.pitch == 0 && extent.height == 1 && at.y == 0 ? ~u64{0} : pointer.pitch;
    const Rows whole{number_of(pointer.ptr), pitch, pointer.pitch * pointer.ysize};
    return End{{whole.at(at.y, at.z) + at.x, whole.pitch, whole.slice_pitch}};
  }
  return context.system()
      .textures()
      .find_array(number_of(handle))
      .and_then([&](const cuda::Array& array) -> StatusOr<End> {
        const auto [width, height, depth] = array.picture.size;
        if (at.x + extent.width > width || at.y + extent.height > height || at.z + extent.depth > depth) {
          return refuse(Status::kInvalidValue);
        }
        return End{array.rows(at.x * array.format.bytes(), at.y, at.z), array.format.bytes()};
      });
}

// `direction` is the kind that a copy between the symbol and the host has.
StatusOr<const void*> address_in(Context& context, const void* symbol, size_t offset, size_t count,
                                 cudaMemcpyKind kind, cudaMemcpyKind direction) {
  const auto variable = context.loader().find_variable(symbol, source::capture_host_stack());
  if (!variable) return refuse(variable.error());
  if (offset > variable->size || count > variable->size - offset) return refuse(Status::kInvalidValue);
  if (kind != direction && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
    return refuse(Status::kInvalidCopyDirection);
  return pointer_from<const void*>(variable->address + offset);
}

cudaPitchedPtr pointer_to(Rows rows, cuda::Extent extent) {
  return {pointer_from<void*>(rows.address), rows.pitch, extent.width,
          rows.slice_pitch == 0 ? extent.height : rows.slice_pitch / rows.pitch};
}

}  // namespace

StatusOr<Copy> copy_between(Rows to, Rows from, cuda::Extent extent, cudaMemcpyKind kind) {
  if (kind > cudaMemcpyDefault) return refuse(Status::kInvalidCopyDirection);
  const bool within_device = kind == cudaMemcpyDeviceToDevice;
  const bool within_host = kind == cudaMemcpyHostToHost;
  return Copy{.to = to,
              .from = from,
              .extent = extent,
              .to_device = within_device || kind == cudaMemcpyHostToDevice,
              .from_device = within_device || kind == cudaMemcpyDeviceToHost,
              .to_host = within_host || kind == cudaMemcpyDeviceToHost,
              .from_host = within_host || kind == cudaMemcpyHostToDevice};
}

StatusOr<Copy> copy_of_bytes(const void* to, const void* from, size_t count, cudaMemcpyKind kind) {
  return copy_between({number_of(to), count}, {number_of(from), count}, {count}, kind);
}

StatusOr<Copy> copy_of_box(Context& context, const cudaMemcpy3DParms* box) {
  if (box == nullptr) return refuse(Status::kInvalidValue);
  const StatusOr<End> to = end_of(context, box->dstArray, box->dstPtr, box->dstPos, box->extent);
  const StatusOr<End> from = end_of(context, box->srcArray, box->srcPtr, box->srcPos, box->extent);
  if (!to || !from) return refuse(to ? from.error() : to.error());
  const u64 element_bytes = std::max<u64>({to->element_bytes, from->element_bytes, 1});
  return copy_between(to->rows, from->rows,
                      {box->extent.width * element_bytes, box->extent.height, box->extent.depth}, box->kind);
}

StatusOr<Copy> copy_to_symbol(Context& context, const void* symbol, const void* from, size_t count,
                              size_t offset, cudaMemcpyKind kind) {
  return address_in(context, symbol, offset, count, kind, cudaMemcpyHostToDevice)
      .and_then([&](const void* to) { return copy_of_bytes(to, from, count, kind); });
}

StatusOr<Copy> copy_from_symbol(Context& context, void* to, const void* symbol, size_t count, size_t offset,
                                cudaMemcpyKind kind) {
  return address_in(context, symbol, offset, count, kind, cudaMemcpyDeviceToHost)
      .and_then([&](const void* from) { return copy_of_bytes(to, from, count, kind); });
}

StatusOr<cuda::Fill> fill_of(const cudaMemsetParams* parameters) {
  if (parameters == nullptr) return refuse(Status::kInvalidValue);
  const u32 bytes = parameters->elementSize;
  if (bytes != 1 && bytes != 2 && bytes != 4) return refuse(Status::kInvalidValue);
  return cuda::Fill{{number_of(parameters->dst), parameters->pitch},
                    {parameters->width * bytes, parameters->height},
                    {parameters->value, bytes}};
}

cudaMemcpy3DParms parameters_of(const Copy& copy) {
  const cuda::Extent extent = copy.extent;
  return {.srcPtr = pointer_to(copy.from, extent),
          .dstPtr = pointer_to(copy.to, extent),
          .extent = {extent.width, extent.height, extent.depth},
          .kind = cudaMemcpyDefault};
}

cudaMemsetParams parameters_of(const cuda::Fill& fill) {
  return {pointer_from<void*>(fill.to.address), fill.to.pitch,     fill.value.value, fill.value.bytes,
          fill.extent.width / fill.value.bytes, fill.extent.height};
}

cudaError_t copy_in(u64 stream, const char* name, const CopyMaker& make) {
  return with_stream(stream, [&](const Stream& found) {
    return cuda::issue_copy(found, Call::here(name), make(*found.context), mode_of(name));
  });
}

}  // namespace warpsan::runtime
