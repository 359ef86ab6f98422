// Range queries in an unbalanced search tree. Neighbouring threads take different branches and leave their
// loops at different times, so warps are seldom whole. `scale` multiplies the passes.
#include "workload.h"

constexpr int kNodes = 1 << 14, kQueries = 1 << 16, kThreads = 128;
constexpr int kNoNode = -1;
constexpr uint32_t kKeys = 1 << 20, kRange = 256;

struct Node {
  uint32_t key;
  int parent, left, right;
};

__host__ __device__ inline int first_at_least(const Node* nodes, uint32_t key) {
  int found = kNoNode;
  for (int at = 0; at != kNoNode;) {
    if (nodes[at].key < key) {
      at = nodes[at].right;
    } else {
      found = at;
      at = nodes[at].left;
    }
  }
  return found;
}

__host__ __device__ inline int successor(const Node* nodes, int at) {
  if (nodes[at].right != kNoNode) {
    for (at = nodes[at].right; nodes[at].left != kNoNode;) at = nodes[at].left;
    return at;
  }
  while (nodes[at].parent != kNoNode && nodes[nodes[at].parent].right == at) at = nodes[at].parent;
  return nodes[at].parent;
}

__host__ __device__ inline uint32_t sum_of_range(const Node* nodes, uint32_t low) {
  uint32_t sum = 0;
  for (int at = first_at_least(nodes, low); at != kNoNode && nodes[at].key < low + kRange;) {
    sum += nodes[at].key;
    at = successor(nodes, at);
  }
  return sum;
}

__global__ void __launch_bounds__(kThreads)
    search(const Node* nodes, const uint32_t* lows, uint32_t shift, uint32_t* sums) {
  const int query = blockIdx.x * kThreads + threadIdx.x;
  sums[query] += sum_of_range(nodes, lows[query] + shift);
}

static std::vector<Node> make_tree(wl::Rng& rng) {
  std::vector<Node> nodes{{kKeys / 2, kNoNode, kNoNode, kNoNode}};
  while (nodes.size() < kNodes) {
    const uint32_t key = rng.below(kKeys);
    const auto link = [&](int at) -> int& { return key < nodes[at].key ? nodes[at].left : nodes[at].right; };
    int parent = 0;
    while (link(parent) != kNoNode) parent = link(parent);
    link(parent) = static_cast<int>(nodes.size());
    nodes.push_back({key, parent, kNoNode, kNoNode});
  }
  return nodes;
}

int main(int argc, char** argv) {
  const int passes = 4 * wl::parse_scale(argc, argv);
  wl::Rng rng(12);
  const std::vector<Node> nodes = make_tree(rng);
  std::vector<uint32_t> lows(kQueries);
  for (uint32_t& low : lows) low = rng.below(kKeys);
  wl::DeviceArray<Node> d_nodes(nodes);
  wl::DeviceArray<uint32_t> d_lows(lows), d_sums(kQueries);
  d_sums.zero();

  wl::KernelTimer timer;
  for (int pass = 0; pass < passes; ++pass) {
    search<<<kQueries / kThreads, kThreads>>>(d_nodes.get(), d_lows.get(), pass * kRange, d_sums.get());
    CUDA_CHECK(cudaGetLastError());
  }
  const double ms = timer.stop_ms();

  const std::vector<uint32_t> sums = wl::download(d_sums);
  bool ok = true;
  for (int query = 0; query < kQueries; query += 7) {
    uint32_t expected = 0;
    for (int pass = 0; pass < passes; ++pass)
      expected += sum_of_range(nodes.data(), lows[query] + pass * kRange);
    ok &= sums[query] == expected;
  }
  return wl::report("tree_search", ok, wl::fnv1a(sums), ms);
}
