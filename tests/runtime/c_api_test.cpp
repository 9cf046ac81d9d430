#include <redtune/redtune.hpp>

#include "database/bundle.h"
#include "tests/support/command.h"
#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

class CInterface : public testing::Test {
 protected:
  CInterface() {
    const Workload w =
        workload("x: bf16[M, 64]; s: f32", "y = sum(x * s, axis=1)", R"("dims": {"M": [1, 100]})");
    dir.write("a.bundle", encode_bundle({made_up_table(w, Basis::Measured, 5, 10)}));
  }

  TestDirectory dir;
  std::string path = dir / "a.bundle";
};

TEST_F(CInterface, LooksUpWithoutAGpu) {
  const Function op = Kernels::open_target(path, "h100")["w"];
  EXPECT_THAT(op.dims(), ElementsAre("M"));
  EXPECT_STREQ(op.arguments()[0].type, "bf16");
  EXPECT_TRUE(op.arguments()[1].by_value);
  EXPECT_THAT(op.shape(2, {37}), ElementsAre(37));
  EXPECT_THAT(op.config({37}), HasSubstr(R"("bucket":{"M":[31,40]})"));
  EXPECT_THAT(op.config({101}), HasSubstr(R"("match":"fallback")"));
  EXPECT_GE(op.workspace_bytes(), op.workspace_bytes({100}));
}

TEST_F(CInterface, ReportsMistakesByCodeAndMessage) {
  redtune_table* table = nullptr;
  EXPECT_EQ(redtune_open_target(path.c_str(), "a100", &table), REDTUNE_BAD_INPUT);
  EXPECT_THAT(redtune_last_error(), HasSubstr("only for \"NVIDIA H100"));
  EXPECT_EQ(table, nullptr);
  EXPECT_EQ(redtune_open_target(nullptr, "h100", &table), REDTUNE_BAD_INPUT);

  const Kernels kernels = Kernels::open_target(path);
  const auto fails_with = [](const char* text) {
    return testing::ThrowsMessage<Failure>(HasSubstr(text));
  };
  EXPECT_THAT([&] { kernels["v"]; }, fails_with("there are w"));
  EXPECT_THAT(([&] { kernels["w"].config({1, 2}); }), fails_with("expected 1 dims"));
  const float scale = 1;
  EXPECT_THAT(([&] { kernels["w"].launch({1}, {&scale, &scale, &scale}, {}, nullptr); }),
              fails_with("lookup only"));
}

}  // namespace
}  // namespace redtune::test
