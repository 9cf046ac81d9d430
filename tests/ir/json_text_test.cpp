#include "support/json_text.h"

#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

TEST(JsonText, GivesWhatTheLibraryDoes) {
  const std::string text =
      R"({"z": [1, -2, 18446744073709551615, 0.5, "é", null, true, [], {}], "a": {"z": {"z": 0}}})";
  EXPECT_EQ(parse_json(text).dump(), Json::parse(text).dump());
  EXPECT_EQ(parse_json("7 // seven"), 7);
  for (const char* broken : {"", "[1", "[1] 2", "{\"a\"}", "1e999"})
    EXPECT_THAT(input_error([&] { parse_json(broken); }), HasSubstr("not valid JSON")) << broken;
}

// A builder that took quadratic time would run for many minutes.
TEST(JsonText, KeepsTheKeysOfAWideObjectInOrder) {
  constexpr int kKeys = 300'000;
  std::string text = "{";
  for (int i = kKeys; i > 1; --i) text += fmt::format(R"("{}": {{}}, )", i);
  const Json json = parse_json(text + R"("1": 0})");
  EXPECT_EQ(json.size(), kKeys);
  EXPECT_EQ(json.begin().key(), std::to_string(kKeys));
  EXPECT_THAT(input_error([&] { parse_json(text + R"("2": 0})"); }),
              HasSubstr("the key \"2\" appears twice"));
}

TEST(JsonText, WholeNumbersAreNeitherCutNorWrapped) {
  EXPECT_EQ(whole_number(parse_json("1e6")), 1'000'000);
  EXPECT_EQ(whole_number(parse_json("9223372036854775807")), kMaxI64);
  for (const char* text : {"1.5", "9223372036854775808", "1e19", "\"1\""})
    EXPECT_EQ(whole_number(parse_json(text)), std::nullopt) << text;
}

}  // namespace
}  // namespace redtune::test
