// A program of scenarios runs the one that its argument names, and exits with 1 if an expectation fails.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#define EXPECT(...) expect((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define EXPECT_OK(...) EXPECT((__VA_ARGS__) == cudaSuccess)
#define SCENARIO(function) \
  Scenario { #function, function }

inline void expect(bool holds, const char* text, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: expected %s\n", line, text);
  std::exit(1);
}

struct Scenario {
  const char* name;
  void (*run)();
};

inline int run_scenario(int argc, char** argv, std::initializer_list<Scenario> scenarios) {
  for (const Scenario& scenario : scenarios) {
    if (argc != 2 || std::strcmp(argv[1], scenario.name) != 0) continue;
    scenario.run();
    return 0;
  }
  std::fprintf(stderr, "there is no such scenario\n");
  return 2;
}
