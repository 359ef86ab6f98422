// The instructions by which a block takes over the work of one that has not started.
#pragma once

#include "../async/device.cuh"

// What the shared memory holds for them.
struct Request {
  uint4 response;
  Mbarrier answered;

  __device__ void send() {
    answered.arrive_expecting(sizeof response);
    PTX("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%0], [%1];" ::
            "r"(shared_address(&response)),
        "r"(answered.address()));
  }

  // Gives the first block of the cluster even if there is none, as some compilers do.
  __device__ bool read(dim3& block) const {
    u32 is_cancelled;
    PTX("{ .reg .b128 response; .reg .pred p; ld.shared.b128 response, [%4];"
        "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, response; selp.u32 %3, 1, 0, p;"
        "clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128 {%0, _, %2, _}, response;"
        "clusterlaunchcontrol.query_cancel.get_first_ctaid::y.b32.b128 %1, response; }"
        : "=r"(block.x), "=r"(block.y), "=r"(block.z), "=r"(is_cancelled)
        : "r"(shared_address(&response)));
    return is_cancelled != 0;
  }
};
