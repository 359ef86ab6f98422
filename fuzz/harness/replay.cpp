// Stands in for libFuzzer in the tests: tries each file of a folder, and then the same mutations on every
// run.
#include <fmt/core.h>

#include <fstream>
#include <set>

#include "harness/fuzzer.h"
#include "harness/mutation.h"

int main(int count, char** arguments) {
  using namespace warpsan;
  namespace fs = std::filesystem;
  constexpr u64 kMutations = 2000;

  fuzz::require(count == 2 || count == 3, "the arguments are FOLDER [MUTATIONS]");
  const u64 mutations = count == 3 ? std::stoull(arguments[2]) : kMutations;
  std::vector<std::string> inputs;
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(arguments[1]), {}))
    inputs.push_back(report::read_file(path).value());
  fuzz::require(!inputs.empty(), "a fuzzer has inputs");

  const std::string latest = fmt::format("{}.input", arguments[0]);
  fmt::print(stderr, "if this fails, the input is in {}\n", latest);
  std::ofstream file(latest, std::ios::binary);
  bool any_is_accepted = false;
  for (u64 round = 0; round < inputs.size() + mutations; ++round) {
    const std::string& kept = inputs[round % inputs.size()];
    const std::string input = round < inputs.size() ? kept : fuzz::mutated(kept, round);
    file.seekp(0) << input << std::flush;
    fs::resize_file(latest, input.size());
    if (fuzz::Fuzzer::try_input(input) && round < inputs.size()) any_is_accepted = true;
  }
  fs::remove(latest);
  fuzz::require(any_is_accepted, "some seed is in the format that is read today");
}
