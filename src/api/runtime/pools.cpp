// Memory pools. None keeps memory that is not in use.
#include <fmt/core.h>

#include "api/runtime/api.h"

using namespace warpsan;
using namespace warpsan::runtime;

namespace {

using cuda::Pools;
using Attributes = Pools::Attributes;

cudaError_t with_pool(cudaMemPool_t pool, const std::function<Status(Context&, Attributes&)>& body) {
  return with_context([&](Context& context) {
    auto& pools = context.device().pools().attributes;
    const auto entry = pools.find(number_of(pool));
    return entry == pools.end() ? Status::kInvalidValue : body(context, entry->second);
  });
}

bool is_switch(cudaMemPoolAttr attribute) {
  return attribute == cudaMemPoolReuseFollowEventDependencies ||
         attribute == cudaMemPoolReuseAllowOpportunistic ||
         attribute == cudaMemPoolReuseAllowInternalDependencies;
}

Status refuse_attribute(System& system, int attribute) {
  return system.report_unsupported(fmt::format("memory pool attribute {}", attribute));
}

}  // namespace

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* memPool, int device) {
  return with_device(device, [&](Device&) { return give_pointer(memPool, Pools::kDefault); });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* memPool, int device) {
  return with_device(device, [&](Device& found) { return give_pointer(memPool, found.pools().current); });
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t memPool) {
  return with_pool(memPool, [&](Context& context, Attributes&) {
    if (device != context.device().ordinal()) return Status::kInvalidDevice;
    return give(&context.device().pools().current, number_of(memPool));
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* memPool, const cudaMemPoolProps* poolProps) {
  return with_context([&](Context& context) {
    if (memPool == nullptr || poolProps == nullptr) return Status::kInvalidValue;
    if (poolProps->location.type != cudaMemLocationTypeDevice ||
        poolProps->handleTypes != cudaMemHandleTypeNone) {
      return context.system().report_unsupported("memory pool on the host, or for other processes");
    }
    if (poolProps->maxSize != 0)
      std::ignore = context.system().report_unsupported("`maxSize` of a memory pool");
    const StatusOr<Device*> device = context.system().find_device(poolProps->location.id);
    if (!device) return Status::kInvalidValue;
    Pools& pools = (*device)->pools();
    pools.attributes[++pools.last_handle] = {};
    return give_pointer(memPool, pools.last_handle);
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool) {
  return with_pool(memPool, [&](Context& context, Attributes&) {
    Pools& pools = context.device().pools();
    if (number_of(memPool) == Pools::kDefault) return Status::kInvalidValue;
    if (number_of(memPool) == pools.current) pools.current = Pools::kDefault;
    pools.attributes.erase(number_of(memPool));
    return Status::kSuccess;
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t /*minBytesToKeep*/) {
  return with_pool(memPool, [](Context&, Attributes&) { return Status::kSuccess; });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, cudaMemPoolAttr attr, void* value) {
  return with_pool(memPool, [&](Context& context, Attributes& attributes) {
    if (value == nullptr) return Status::kInvalidValue;
    if (is_switch(attr)) return give(&attributes[attr], *static_cast<int*>(value));
    if (attr == cudaMemPoolAttrReleaseThreshold) return give(&attributes[attr], *static_cast<u64*>(value));
    return refuse_attribute(context.system(), attr);
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, cudaMemPoolAttr attr, void* value) {
  return with_pool(memPool, [&](Context& context, Attributes& attributes) {
    if (is_switch(attr)) return give(static_cast<int*>(value), attributes.try_emplace(attr, 1).first->second);
    if (attr == cudaMemPoolAttrReleaseThreshold) return give(static_cast<u64*>(value), attributes[attr]);
    if (attr != cudaMemPoolAttrUsedMemCurrent && attr != cudaMemPoolAttrReservedMemCurrent) {
      return refuse_attribute(context.system(), attr);
    }
    return give(static_cast<u64*>(value), context.system().memory().bytes_in(number_of(memPool)));
  });
}

cudaError_t cudaDeviceGetGraphMemAttribute(int device, cudaGraphMemAttributeType attr, void* value) {
  return with_device(device, [&](Device& found) {
    if (attr != cudaGraphMemAttrUsedMemCurrent && attr != cudaGraphMemAttrReservedMemCurrent) {
      return refuse_attribute(found.system(), attr);
    }
    return give(static_cast<u64*>(value), found.system().memory().bytes_in(cuda::kGraphPool));
  });
}

cudaError_t cudaDeviceGraphMemTrim(int device) {
  return with_device(device, [](Device&) { return Status::kSuccess; });
}
