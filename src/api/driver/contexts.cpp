// Creating and destroying contexts, the thread's stack of them, and their settings.
#include "api/driver/api.h"

using namespace warpsan;
using namespace warpsan::driver;

namespace {

CUresult create_context(CUcontext* out, bool has_options, unsigned flags, CUdevice ordinal) {
  return with_device(ordinal, [&](Device& device) {
    if (has_options) return device.system().report_unsupported("context with an affinity or for graphics");
    if (out == nullptr) return Status::kInvalidValue;
    Context& context = device.system().add_context(device);
    if (const Status status = context.set_flags(flags); status != Status::kSuccess) return status;
    context.activate();
    cuda::push_context(context);
    return give_pointer(out, context.handle());
  });
}

CUresult with_named_context(CUcontext handle, const Body<Context>& body) {
  return with_system([&](System& system) {
    if (handle == nullptr) return Status::kInvalidValue;
    Context* context = system.find_context(number_of(handle));
    return context != nullptr ? body(*context) : Status::kInvalidContext;
  });
}

// Null stands for the current one. Unlike `with_context`, this works after a failed launch.
CUresult with_active_context(CUcontext handle, const Body<Context>& body) {
  if (handle != nullptr) {
    return with_named_context(handle, [&](Context& context) {
      return context.is_active() ? body(context) : Status::kContextIsDestroyed;
    });
  }
  return with_system([&](System&) {
    const StatusOr<Context*> context = cuda::context_for_driver();
    return context ? body(**context) : context.error();
  });
}

CUcontext handle_for(const Context* context) {
  return context == nullptr ? nullptr : pointer_from<CUcontext>(context->handle());
}

}  // namespace

CUresult cuCtxCreate(CUcontext* pctx, CUctxCreateParams* ctxCreateParams, unsigned flags, CUdevice dev) {
  const bool has_options = ctxCreateParams != nullptr && (ctxCreateParams->numExecAffinityParams != 0 ||
                                                          ctxCreateParams->cigParams != nullptr);
  return create_context(pctx, has_options, flags, dev);
}

WARPSAN_EXPORT CUresult cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice device) {
  return create_context(context, false, flags, device);
}

WARPSAN_EXPORT CUresult cuCtxCreate_v3(CUcontext* context, CUexecAffinityParam* /*affinities*/, int count,
                                       unsigned flags, CUdevice device) {
  return create_context(context, count != 0, flags, device);
}

CUresult cuCtxDestroy(CUcontext ctx) {
  return with_named_context(ctx, [](Context& context) {
    if (context.is_primary()) return Status::kInvalidContext;
    context.end(Call::here("cuCtxDestroy"));
    if (cuda::current_context() == &context) cuda::pop_context();
    return Status::kSuccess;
  });
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  return with_named_context(ctx, [](Context& context) {
    cuda::push_context(context);
    return Status::kSuccess;
  });
}

CUresult cuCtxPopCurrent(CUcontext* pctx) {
  return with_system([&](System&) {
    const Context* popped = cuda::pop_context();
    if (pctx != nullptr) *pctx = handle_for(popped);
    return popped != nullptr ? Status::kSuccess : Status::kInvalidContext;
  });
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
  if (ctx == nullptr) {
    return with_system([](System&) {
      cuda::pop_context();
      return Status::kSuccess;
    });
  }
  return with_named_context(ctx, [](Context& context) {
    cuda::set_current_context(context);
    return Status::kSuccess;
  });
}

// Libraries ask before nearly every call, so this one takes no lock.
CUresult cuCtxGetCurrent(CUcontext* pctx) {
  if (!cuda::Process::instance().is_driver_initialised()) return CUDA_ERROR_NOT_INITIALIZED;
  return result_of(give(pctx, handle_for(cuda::current_context())));
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext ctx) {
  return with_active_context(ctx, [&](Context& context) { return give(device, context.device().ordinal()); });
}

CUresult cuCtxGetDevice(CUdevice* device) { return cuCtxGetDevice_v2(device, nullptr); }

CUresult cuCtxGetFlags(unsigned* flags) {
  return with_active_context(nullptr, [&](Context& context) { return give(flags, context.flags()); });
}

CUresult cuCtxSynchronize_v2(CUcontext ctx) {
  return with_active_context(ctx, [](Context& context) { return context.synchronize("cuCtxSynchronize"); });
}

CUresult cuCtxSynchronize() {
  return with_context([](Context& context) { return context.synchronize("cuCtxSynchronize"); });
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return with_context([&](Context& context) { return context.set_limit(limit, value, "cuCtxSetLimit"); });
}

CUresult cuCtxGetLimit(size_t* pvalue, CUlimit limit) {
  return with_context([&](Context& context) { return give(pvalue, context.limit(limit)); });
}

CUresult cuCtxGetStreamPriorityRange(int* leastPriority, int* greatestPriority) {
  return with_active_context(nullptr, [&](Context&) {
    if (leastPriority != nullptr) *leastPriority = 0;
    if (greatestPriority != nullptr) *greatestPriority = Stream::kGreatestPriority;
    return Status::kSuccess;
  });
}
