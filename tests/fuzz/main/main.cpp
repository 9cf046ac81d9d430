// libFuzzer's entry points. scripts/fuzz runs them.

#include <cstdint>
#include <filesystem>
#include <span>

#include "support/file.h"
#include "tests/fuzz/mutation.h"
#include "tests/fuzz/parsers.h"

namespace {

using namespace redtune;

// libFuzzer's calls carry no state.
const test::Parser* parser = nullptr;
std::vector<std::string> samples;

std::string_view text_of(const std::uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

size_t LLVMFuzzerMutate(std::uint8_t* data, size_t size, size_t room);

/// The last argument is a folder that is named for a parser, or one input in such a folder.
int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path last = (*argv)[*argc - 1];
  const bool is_corpus = std::filesystem::is_directory(last);
  parser = &test::parser_named((is_corpus ? last : last.parent_path()).filename().string());
  samples = parser->samples();
  for (size_t i = 0; is_corpus && i < samples.size(); ++i)
    write_file(last / fmt::format("sample{}", i), samples[i]);
  return 0;
}

size_t LLVMFuzzerCustomMutator(std::uint8_t* data, size_t size, size_t room, unsigned seed) {
  Random random(seed);
  if (pick(random, 3) == 0) return LLVMFuzzerMutate(data, size, room);
  return test::mutated(text_of(data, size), samples[pick(random, samples.size())], random)
      .copy(reinterpret_cast<char*>(data), room);
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  test::accepts(*parser, text_of(data, size));
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
