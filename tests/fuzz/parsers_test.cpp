// A quick seeded part of what scripts/fuzz does, and inputs that must stay refused.

#include "tests/fuzz/parsers.h"

#include "ir/stored/json.h"
#include "tests/fuzz/mutation.h"
#include "tests/support/command.h"
#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

std::string parser_error(std::string_view parser, const std::string& bytes) {
  return input_error([&] { parser_named(parser).read(bytes); });
}

/// The error for a sample in JSON, with the value at `place` replaced.
std::string parser_error(std::string_view parser, size_t sample, const char* place,
                         const char* value) {
  Json json = Json::parse(parser_named(parser).samples().at(sample));
  json.at(Json::json_pointer(place)) = Json::parse(value);
  return parser_error(parser, json.dump());
}

using Fuzzing = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, Fuzzing, testing::Values("expression", "type", "npy", "bundle", "table"),
                         [](const auto& given) { return given.param; });

TEST_P(Fuzzing, ChangedSamplesAreAcceptedOrRefused) {
  constexpr int kRuns = 400;
  const Parser& parser = parser_named(GetParam());
  const std::vector<std::string> samples = parser.samples();
  for (const std::string& sample : samples) EXPECT_EQ(parser_error(parser.name, sample), "");
  Random random(setting("REDTUNE_TEST_SEED", 0));
  int accepted = 0;
  for (int run = 0; run < kRuns; ++run) {
    std::string input = samples[pick(random, samples.size())];
    for (int changes = run % 2; changes >= 0; --changes)
      input = mutated(input, samples[pick(random, samples.size())], random);
    EXPECT_NO_THROW(accepted += static_cast<int>(accepts(parser, input))) << input;
  }
  // Otherwise the changes would try only the first check, or none.
  EXPECT_GT(accepted, kRuns / 50);
  EXPECT_LT(accepted, kRuns * 9 / 10);
}

TEST(Malformed, ABundleCannotPointOutsideItsSignature) {
  const auto error = [](const char* place, const char* value) {
    return parser_error("bundle", 2, place, value);
  };
  EXPECT_THAT(error("/0/signature/arguments/0/shape/0", R"(["dim", 1])"), HasSubstr("unknown dim"));
  EXPECT_THAT(error("/0/entries/0/plan/launches/0/grid_x", R"(["dim", -1])"),
              HasSubstr("unknown dim"));
  EXPECT_THAT(error("/0/signature/arguments/0/strides", "[1]"), HasSubstr("one stride for each"));
  EXPECT_THAT(error("/0/signature/arguments/2/in_place_of", "7"), HasSubstr("unknown input"));
  EXPECT_THAT(error("/0/signature/dims/0/multiple_of", "0"), HasSubstr("no valid value"));
  EXPECT_THAT(error("/0/entries/0/plan/alignments/0/argument", "3"), HasSubstr("unknown argument"));
}

TEST(Malformed, ATablesNumbersAreNeverCutOrWrapped) {
  const auto error = [](const char* place, const char* value) {
    return parser_error("table", 0, place, value);
  };
  EXPECT_EQ(error("/targets/0/l2_bytes", "5e7"), "");
  EXPECT_THAT(error("/entries/0/bucket/M/0", "1.5"), HasSubstr("1.5 should be a whole number"));
  EXPECT_THAT(error("/entries/0/bucket/M/0", "18446744073709551615"), HasSubstr("at most 64 bits"));
  EXPECT_THAT(error("/targets/0/sm_count", "4294967428"), HasSubstr("at most 32 bits"));
  EXPECT_THAT(error("/targets/0/sm_count", "2147483647"), HasSubstr("at most 2^16 SMs"));
  EXPECT_THAT(error("/entries/0/bucket/M/0", "0"), HasSubstr("leaves the range of M"));
}

}  // namespace
}  // namespace redtune::test
