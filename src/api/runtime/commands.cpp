#include "api/runtime/commands.h"

namespace warpsan::cudart {
namespace {

using cuda::Copy;
using cuda::refuse;
using cuda::Rows;
using Kind = Command::Kind;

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
  return context.textures()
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
  if (kind != direction && kind < cudaMemcpyDeviceToDevice) return refuse(Status::kInvalidCopyDirection);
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
  return Copy{to, from, extent, within_device || kind == cudaMemcpyHostToDevice,
              within_device || kind == cudaMemcpyDeviceToHost};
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

StatusOr<Command> copy_command(Context& context, const char* name, const StatusOr<Copy>& copy) {
  if (!copy) return refuse(copy.error());
  const cuda::Extent extent = copy->extent;
  const cudaMemcpy3DParms parameters{.srcPtr = pointer_to(copy->from, extent),
                                     .dstPtr = pointer_to(copy->to, extent),
                                     .extent = {extent.width, extent.height, extent.depth},
                                     .kind = cudaMemcpyDefault};
  return context.memory().plan(*copy).map([&](cuda::Work&& work) {
    return Command{Kind::kCopy, from_here(name), std::move(work), 0, parameters};
  });
}

StatusOr<Command> fill_command(Context& context, const char* name, const StatusOr<cuda::Fill>& fill) {
  if (!fill) return refuse(fill.error());
  const cudaMemsetParams parameters{
      pointer_from<void*>(fill->to.address),  fill->to.pitch,     fill->value.value, fill->value.bytes,
      fill->extent.width / fill->value.bytes, fill->extent.height};
  return context.memory().plan(*fill).map([&](cuda::Work&& work) {
    return Command{Kind::kFill, from_here(name), std::move(work), 0, parameters};
  });
}

LaunchManner manner_of(const cudaLaunchConfig_t& config) {
  LaunchManner manner;
  for (const cudaLaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == cudaLaunchAttributeCooperative) manner.cooperative = attribute.val.cooperative != 0;
    if (attribute.id != cudaLaunchAttributeClusterDimension) continue;
    const auto& size = attribute.val.clusterDim;
    manner.cluster = {size.x, size.y, size.z};
  }
  return manner;
}

StatusOr<Command> kernel_command(Context& context, const cudaKernelNodeParams* parameters,
                                 const LaunchManner& manner) {
  if (parameters == nullptr) return refuse(Status::kInvalidValue);
  const source::HostStack caller = source::capture_host_stack();
  const auto function = context.function_to_launch(caller, parameters->func);
  if (!function) return refuse(function.error());
  const auto [grid, block] = std::pair(parameters->gridDim, parameters->blockDim);
  const module::LaunchShape shape{{grid.x, grid.y, grid.z},
                                  {block.x, block.y, block.z},
                                  parameters->sharedMemBytes,
                                  manner.cooperative,
                                  manner.cluster};
  std::vector<void*> packed;
  if (parameters->kernelParams == nullptr) packed = (*function)->arguments_in(parameters->extra);
  return (*function)
      ->make_request(shape, packed.empty() ? parameters->kernelParams : packed.data())
      .map_error([](module::Refusal refusal) { return status_of(refusal); })
      .map([&](module::LaunchRequest&& request) {
        return Command{Kind::kKernel,
                       {.stack = caller},
                       cuda::KernelWork{(*function)->name(), std::move(request)},
                       0,
                       *parameters};
      });
}

StatusOr<Command> host_command(const char* name, const cudaHostNodeParams* parameters) {
  if (parameters == nullptr || parameters->fn == nullptr) return refuse(Status::kInvalidValue);
  return Command{Kind::kHost, from_here(name),
                 cuda::HostWork{[host = *parameters] { host.fn(host.userData); }}, 0, *parameters};
}

StatusOr<Command> event_command(Context& context, Kind kind, cudaEvent_t event) {
  if (!context.streams().has_event(number_of(event))) return refuse(Status::kInvalidHandle);
  return Command{.kind = kind, .subject = number_of(event), .parameters = event};
}

StatusOr<Command> allocation_command(Context& context, const char* name, size_t size) {
  const cuda::Call call = from_here(name);
  return context.memory().reserve(call, size).map([&](u64 address) {
    const cudaMemAllocNodeParams parameters{
        .poolProps = {.allocType = cudaMemAllocationTypePinned, .location = {cudaMemLocationTypeDevice}},
        .bytesize = size,
        .dptr = pointer_from<void*>(address)};
    return Command{Kind::kAllocate, call, {}, address, parameters};
  });
}

Command free_command(const char* name, void* address) {
  return {Kind::kFree, from_here(name), {}, number_of(address), address};
}

}  // namespace warpsan::cudart
