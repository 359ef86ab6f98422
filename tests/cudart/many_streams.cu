// Graphs and streams of many shapes. usage: SHAPE COUNT [racy]
// Each of COUNT words is added to in an order that the shape gives. `racy` leaves out one wait in the middle.
#include <string>
#include <vector>

#include "scenario.h"

__global__ void add(int* to, const int* from) { *to += *from + 1; }

static int count = 0;
static bool is_racy = false;
static int* words = nullptr;  // and one more, which stays 0

static bool is_left_out(int i) { return is_racy && i == count / 2; }

static cudaGraphNode_t add_node(cudaGraph_t graph, std::vector<cudaGraphNode_t> after, int to, int from) {
  int* pointers[] = {words + to, words + from};
  void* arguments[] = {&pointers[0], &pointers[1]};
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(add), 1, 1, 0, arguments, nullptr};
  cudaGraphNode_t node;
  EXPECT_OK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &kernel));
  return node;
}

static cudaGraph_t new_graph() {
  cudaGraph_t graph;
  EXPECT_OK(cudaGraphCreate(&graph, 0));
  return graph;
}

static void launch(cudaGraph_t graph, int times = 1) {
  cudaGraphExec_t executable;
  EXPECT_OK(cudaGraphInstantiate(&executable, graph));
  for (int i = 0; i < times; ++i) EXPECT_OK(cudaGraphLaunch(executable, nullptr));
}

// Each shape returns the value that the last word ends with.

// Three layers of independent nodes, which meet between one layer and the next.
static int layers() {
  const cudaGraph_t graph = new_graph();
  std::vector<cudaGraphNode_t> before;
  for (int layer = 0; layer < 3; ++layer) {
    std::vector<cudaGraphNode_t> nodes;
    for (int i = 0; i < count; ++i) {
      const cudaGraphNode_t node = add_node(graph, before, i, count);
      if (!is_left_out(i)) nodes.push_back(node);
    }
    before.resize(1);
    EXPECT_OK(cudaGraphAddEmptyNode(before.data(), graph, nodes.data(), nodes.size()));
  }
  launch(graph);
  return 3;
}

static int chain() {
  const cudaGraph_t graph = new_graph();
  std::vector<cudaGraphNode_t> before;
  for (int i = 0; i < count; ++i) {
    if (is_left_out(i)) before.clear();
    before = {add_node(graph, before, i, i == 0 ? count : i - 1)};
  }
  launch(graph);
  return count;
}

static int relaunched() {
  const cudaGraph_t graph = new_graph();
  for (int i = 0; i < count; ++i) add_node(graph, {}, i, is_left_out(i) ? 0 : count);
  launch(graph, 4);
  return 4;
}

struct Worker {
  Worker() {
    EXPECT_OK(cudaStreamCreate(&stream));
    EXPECT_OK(cudaEventCreate(&done));
  }

  void add_to(int to, int from) const {
    add<<<1, 1, 0, stream>>>(words + to, words + from);
    EXPECT_OK(cudaEventRecord(done, stream));
  }

  void wait_for(const Worker& other) const { EXPECT_OK(cudaStreamWaitEvent(stream, other.done)); }

  cudaStream_t stream;
  cudaEvent_t done;
};

// Each stream waits for the one before, three times round.
static int ring() {
  const std::vector<Worker> workers(count);
  for (int i = 0; i < 3 * count; ++i) {
    if (!is_left_out(i)) workers[i % count].wait_for(workers[(i + count - 1) % count]);
    workers[i % count].add_to(count - 1, count);
  }
  return 3 * count;
}

// One stream hands out work to all the others, and takes each result as it comes.
static int gather() {
  const std::vector<Worker> workers(count);
  const Worker main;
  for (int round = 0; round < 2; ++round) {
    for (const Worker& worker : workers) worker.wait_for(main);
    for (int i = 0; i < count; ++i) {
      workers[i].add_to(i, count);
      if (!is_left_out(i)) main.wait_for(workers[i]);
      main.add_to(i, count);
    }
  }
  return 4;
}

int main(int argc, char** argv) {
  EXPECT(argc >= 3);
  count = std::atoi(argv[2]);
  is_racy = argc > 3;
  EXPECT_OK(cudaMalloc(&words, (count + 1) * sizeof(int)));
  EXPECT_OK(cudaMemset(words, 0, (count + 1) * sizeof(int)));
  const std::string shape = argv[1];
  int expected = -1;
  if (shape == "layers") expected = layers();
  if (shape == "chain") expected = chain();
  if (shape == "relaunched") expected = relaunched();
  if (shape == "ring") expected = ring();
  if (shape == "gather") expected = gather();
  int last = 0;
  EXPECT_OK(cudaMemcpy(&last, words + count - 1, sizeof last, cudaMemcpyDeviceToHost));
  EXPECT(is_racy || last == expected);
}
