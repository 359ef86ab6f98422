// Memory pools. None keeps memory that is not in use.
#include <fmt/core.h>

#include "api/runtime/tuning.h"

using namespace warpsan;
using namespace warpsan::cudart;

namespace {

using Attributes = std::map<cudaMemPoolAttr, u64>;

cudaError_t with_pool(cudaMemPool_t pool, const std::function<Status(Context&, Attributes&)>& body) {
  return call([&](Context& context) {
    const auto entry = tuning().pools.find(number_of(pool));
    return entry == tuning().pools.end() ? Status::kInvalidValue : body(context, entry->second);
  });
}

bool is_switch(cudaMemPoolAttr attribute) {
  return attribute >= cudaMemPoolReuseFollowEventDependencies &&
         attribute <= cudaMemPoolReuseAllowInternalDependencies;
}

Status refuse_attribute(Context& context, int attribute) {
  return context.report_unsupported(fmt::format("memory pool attribute {}", attribute));
}

}  // namespace

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* memPool, int device) {
  return about_device(device, [&](Context&) { return give_pointer(memPool, kDefaultPool); });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* memPool, int device) {
  return about_device(device, [&](Context&) { return give_pointer(memPool, tuning().current_pool); });
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t memPool) {
  return with_pool(memPool, [&](Context&, Attributes&) {
    return device == 0 ? give(&tuning().current_pool, number_of(memPool)) : Status::kInvalidDevice;
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* memPool, const cudaMemPoolProps* poolProps) {
  return call([&](Context& context) {
    if (memPool == nullptr || poolProps == nullptr) return Status::kInvalidValue;
    if (poolProps->location.type != cudaMemLocationTypeDevice ||
        poolProps->handleTypes != cudaMemHandleTypeNone) {
      return context.report_unsupported("memory pool on the host, or for other processes");
    }
    if (poolProps->location.id != 0) return Status::kInvalidValue;
    tuning().pools[++tuning().last_pool];
    return give_pointer(memPool, tuning().last_pool);
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool) {
  return with_pool(memPool, [&](Context&, Attributes&) {
    if (number_of(memPool) == kDefaultPool) return Status::kInvalidValue;
    if (number_of(memPool) == tuning().current_pool) tuning().current_pool = kDefaultPool;
    tuning().pools.erase(number_of(memPool));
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
    return refuse_attribute(context, attr);
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, cudaMemPoolAttr attr, void* value) {
  return with_pool(memPool, [&](Context& context, Attributes& attributes) {
    if (is_switch(attr)) return give(static_cast<int*>(value), attributes.try_emplace(attr, 1).first->second);
    if (attr == cudaMemPoolAttrReleaseThreshold) return give(static_cast<u64*>(value), attributes[attr]);
    if (attr != cudaMemPoolAttrUsedMemCurrent && attr != cudaMemPoolAttrReservedMemCurrent) {
      return refuse_attribute(context, attr);
    }
    return give(static_cast<u64*>(value), context.memory().bytes_in(number_of(memPool)));
  });
}

cudaError_t cudaDeviceGetGraphMemAttribute(int device, cudaGraphMemAttributeType attr, void* value) {
  return about_device(device, [&](Context& context) {
    if (attr != cudaGraphMemAttrUsedMemCurrent && attr != cudaGraphMemAttrReservedMemCurrent) {
      return refuse_attribute(context, attr);
    }
    return give(static_cast<u64*>(value), context.memory().bytes_in(cuda::kGraphPool));
  });
}

cudaError_t cudaDeviceGraphMemTrim(int device) {
  return about_device(device, [](Context&) { return Status::kSuccess; });
}
