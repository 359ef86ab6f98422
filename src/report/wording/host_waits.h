// Says what the host is doing while the device waits, and why such a wait was given up.
#pragma once

#include "report/diagnosis/host_state.h"
#include "report/diagnostic.h"

namespace warpsan::report {

// For a deadlock: the calls that the host is in, and the threads that had time to end it.
std::vector<std::string> notes_on(const HostState& host);
std::string help_for_slow_host();

// In these two, `kernel` is empty if only a host function holds up the device.
// One line for standard error, while the wait lasts.
std::string announce_wait(const std::string& kernel, const HostState& host);
// For a wait that cannot be called a deadlock of a kernel's.
Gap describe_endless_wait(const std::string& kernel, const HostState& host);

// For work that had not ended when a signal handler or a host function ended the process.
Gap describe_early_exit();

}  // namespace warpsan::report
