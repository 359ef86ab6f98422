#include "support/core_share.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <thread>

namespace warpsan {

struct CoreShare::Table {
  std::atomic<u64> rows_given;
  std::array<std::atomic<Clock::time_point>, 511> claims;
};

u32 available_cores() {
  cpu_set_t allowed;
  u64 cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                  : std::thread::hardware_concurrency();
  u64 quota = 0;
  u64 period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)
    cores = std::min(cores, divide_up(quota, period));
  return std::max<u64>(cores, 1);
}

std::string CoreShare::usual_table() { return "/warpsan-cores-1-" + std::to_string(geteuid()); }

CoreShare::CoreShare(const std::string& table) {
  const int file = shm_open(table.c_str(), O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
  if (file < 0) return;
  struct stat status {};
  const bool is_usable =
      fstat(file, &status) == 0 && status.st_uid == geteuid() && posix_fallocate(file, 0, sizeof(Table)) == 0;
  void* const memory =
      is_usable ? mmap(nullptr, sizeof(Table), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  close(file);
  if (memory == MAP_FAILED) return;
  table_ = {static_cast<Table*>(memory), {sizeof(Table)}};
  row_ = table_->rows_given++ % table_->claims.size();
}

CoreShare::~CoreShare() {
  if (table_ != nullptr) table_->claims[row_] = Clock::time_point();
}

u32 CoreShare::claim(u32 cores, Clock::time_point now) {
  constexpr std::chrono::milliseconds kRenewal(2);
  if (table_ != nullptr && now - renewed_ >= kRenewal) {
    table_->claims[row_] = renewed_ = now;
    claimants_ = rank_ = 0;
    for (u32 row = 0; row < table_->claims.size(); ++row) {
      if (row != row_ && std::chrono::abs(now - table_->claims[row].load()) >= kClaimLasts) continue;
      if (row == row_) rank_ = claimants_;
      ++claimants_;
    }
  }
  return std::max(cores / claimants_ + (rank_ < cores % claimants_ ? 1 : 0), 1U);
}

}  // namespace warpsan
