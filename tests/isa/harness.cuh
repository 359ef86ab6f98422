// Runs each form over its operands, one thread for each case. The generated program supplies the forms.
//
// usage: program OPERANDS [FORM... | all]
// It prints a hash for each form, or every result for the forms that are named and the approximate ones.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

using Word = unsigned long long;
using Kernel = void (*)(int, const Word*, Word*);

constexpr int kColumns = 4;
constexpr int kThreads = 256;

struct Form {
  const char* name;
  Kernel kernel;
  int index;
  int operand_table;
  bool is_approximate;
};

inline void require(bool holds, const char* task) {
  if (holds) return;
  std::fprintf(stderr, "could not %s\n", task);
  std::exit(1);
}

inline Word hash_of(const std::vector<Word>& results) {
  Word hash = 0;
  for (const Word result : results) {
    hash = (hash ^ result) * 0x9e3779b97f4a7c15 + 1;
    hash ^= hash >> 32;
  }
  return hash;
}

inline Word* load_operands(const char* path, size_t count) {
  std::vector<Word> words(count);
  std::FILE* file = std::fopen(path, "rb");
  require(file != nullptr && std::fread(words.data(), sizeof(Word), count, file) == count,
          "read the operands");
  std::fclose(file);
  Word* operands = nullptr;
  require(cudaMalloc(&operands, count * sizeof(Word)) == cudaSuccess &&
              cudaMemcpy(operands, words.data(), count * sizeof(Word), cudaMemcpyHostToDevice) == cudaSuccess,
          "copy the operands");
  return operands;
}

template <size_t Count>
int run_forms(const Form (&forms)[Count], int cases, int operand_tables, int argc, char** argv) {
  require(argc >= 2, "find the operands' file among the arguments");
  Word* operands = load_operands(argv[1], size_t{kColumns} * cases * operand_tables);
  Word* output = nullptr;
  require(cudaMalloc(&output, cases * sizeof(Word)) == cudaSuccess, "allocate the results");

  std::vector<Word> results(cases);
  for (const Form& form : forms) {
    bool is_named = false;
    for (int i = 2; i < argc; ++i) {
      is_named |= std::strcmp(argv[i], form.name) == 0 || std::strcmp(argv[i], "all") == 0;
    }
    if (argc > 2 && !is_named) continue;

    form.kernel<<<cases / kThreads, kThreads>>>(form.index, operands + kColumns * cases * form.operand_table,
                                                output);
    require(cudaGetLastError() == cudaSuccess && cudaMemcpy(results.data(), output, cases * sizeof(Word),
                                                            cudaMemcpyDeviceToHost) == cudaSuccess,
            form.name);
    std::printf("%s", form.name);
    if (is_named || form.is_approximate) {
      for (const Word result : results) std::printf("\t%llx", result);
    } else {
      std::printf("\t%016llx", hash_of(results));
    }
    std::printf("\n");
  }
  cudaFree(output);
  cudaFree(operands);
  return 0;
}
