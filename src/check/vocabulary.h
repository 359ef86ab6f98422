// The names from the layers below that every checker uses.
#pragma once

#include "order/sync_clock.h"
#include "order/viewpoint.h"

namespace warpsan::check {

using machine::Pc;
using machine::Where;
using order::AsyncOp;
using order::AsyncPart;
using order::BlockOrder;
using order::BlockRecord;
using order::Clock;
using order::EpochTable;
using order::holds_for_all;
using order::HostStack;
using order::LaunchInfo;
using order::Mark;
using order::Moment;
using order::Operation;
using order::OperationRecord;
using order::Party;
using order::Reach;
using order::Stamp;
using order::SyncClocks;
using order::Tag;
using order::ThreadSync;
using order::Time;
using order::Trail;
using order::Viewer;
using order::Viewpoint;
using order::WarpOrder;

}  // namespace warpsan::check
