// The parsers that are fuzzed, each with what its results are then put through.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace redtune::test {

struct Parser {
  std::string name;
  /// Throws InputError if it refuses the bytes. Any other exception is a bug.
  void (*read)(std::string_view bytes);
  std::vector<std::string> (*samples)();  ///< Inputs that it accepts.
};

const std::vector<Parser>& parsers();
/// Throws InputError if there is none.
const Parser& parser_named(std::string_view name);

/// False if the parser refuses the bytes, as it may.
bool accepts(const Parser& parser, std::string_view bytes);

}  // namespace redtune::test
