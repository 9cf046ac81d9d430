#include "measure/meter.h"

#include <thread>

#include "measure/sampling.h"
#include "tests/support/rig.h"

namespace redtune::test {
namespace {

class Meters : public OnEachBackend {
 protected:
  /// The kernels of `w`, with `line` put in front of what they do.
  Kernels kernels(const Workload& w, const std::string& line = "") {
    Generated code =
        generate(Space(w, rig().device().target(), Domain::tuned(w.signature)).usual().schedule);
    code.kernels[0].insert(code.kernels[0].find("  using Team"), line);
    return {code.plan, {rig().compile(rig().source_of(code))}};
  }
};
INSTANTIATE_ON_EACH_BACKEND(Meters);

TEST_P(Meters, RecordWrongFaultyAndEndlessKernelsAndGoOn) {
  CompilePool compilers(redtune_program(), GetParam());
  Meter meter({redtune_program(), 0, target(), std::chrono::seconds(on_gpu() ? 1 : 4)}, compilers);
  const Workload w = workload("x: f32[64, 32]", "y = sum(x, axis=1)");
  const auto status = [&](const std::string& line) {
    return meter.measure(w, {{}, {kernels(w, line)}, 3}).status;
  };
  EXPECT_EQ(status("if (blockIdx.x % 2) return;"), "wrong");
  EXPECT_EQ(status("store_one(out_y + (1LL << 44), 1.f);"), "fault");
  EXPECT_EQ(status("while (*(volatile const f32*)in_x != 99) {}"), "timeout");
  EXPECT_THAT(meter.measure(w, {{}, {kernels(w)}, 3}).times_us, ElementsAre(testing::Gt(0)));
  EXPECT_THAT(meter.floor_us(w, {}), testing::Optional(testing::Gt(0)));
}

TEST_P(Meters, GiveEveryCandidateTheOriginalInPlaceInputs) {
  CompilePool compilers(redtune_program(), GetParam());
  Meter meter({redtune_program(), 0, target()}, compilers);
  const Workload w = workload("x: f32[8, 32]", "y = x + sum(x, axis=1, keepdims=True)",
                              R"("in_place": {"y": "x"})");
  const Experiment experiment{{}, {kernels(w)}, 3};
  for (int i = 0; i < 3; ++i) EXPECT_EQ(meter.measure(w, experiment).status, "ok");
}

TEST_P(Meters, MemoryThatRunsOutIsAnErrorOfTheJob) {
  if (!on_gpu()) GTEST_SKIP() << "the host may overcommit";
  CompilePool compilers(redtune_program(), GetParam());
  Meter meter({redtune_program(), 0, target()}, compilers);
  const Workload w = workload("x: f32[2**40]", "y = sum(x)");
  EXPECT_THAT([&] { meter.measure(w, {{}, {kernels(w)}, 3}); },
              testing::ThrowsMessage<WorkError>(HasSubstr("out of memory")));
}

TEST_P(Meters, AnotherProcessOnTheGpuNeverGivesAWrongTime) {
  if (!on_gpu()) GTEST_SKIP() << "the host's times are never steady";
  CompilePool compilers(redtune_program(), GetParam());
  Meter meter({redtune_program(), 0, target()}, compilers);
  const Workload w = workload("x: f32[16384, 4096]", "y = sum(x, axis=1)");
  const Experiment experiment{{}, {kernels(w)}, 3};
  const double quiet_us = meter.measure(w, experiment).times_us.at(0);

  Meter other({redtune_program(), 0, target()}, compilers);
  const Experiment load{{}, {kernels(w)}, 50};
  other.measure(w, load);
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) other.measure(w, load);
  });
  for (int i = 0; i < 40; ++i) {
    const Measurement shared = meter.measure(w, experiment);
    if (shared.status == "disturbed") continue;
    EXPECT_THAT(shared.times_us, ElementsAre(testing::Lt(Sampling().most_spread * quiet_us)));
  }
}

/// Gives the times in turn, and then the last one for ever.
std::function<double()> timer(std::vector<double> times, size_t& calls) {
  return [times = std::move(times), &calls] { return times[std::min(calls++, times.size() - 1)]; };
}

TEST(Sampling, TakesTheMedianAfterAWarmUp) {
  size_t calls = 0;
  EXPECT_THAT(sample_times({timer({50, 10.2, 30, 10}, calls)}, {3, 100}), ElementsAre(10.2));
}

TEST(Sampling, DropsTheHopelessOnlyAfterASecondLook) {
  size_t calls = 0;
  EXPECT_THAT(sample_times({timer({50, 40}, calls)}, {3, 20}), ElementsAre(40));
  EXPECT_EQ(std::exchange(calls, 0), 2);
  EXPECT_THAT(sample_times({timer({500, 11, 10}, calls)}, {3, 20}), ElementsAre(10));
}

TEST(Sampling, RepeatsADisturbedRoundAndGivesUpOnEndlessOnes) {
  size_t calls = 0;
  EXPECT_THAT(sample_times({timer({11, 90, 10, 80, 10}, calls)}, {3, 100}), ElementsAre(10));
  calls = 0;
  EXPECT_THROW(sample_times({timer({11, 10, 90}, calls)}, {3, 100}), Disturbed);
}

}  // namespace
}  // namespace redtune::test
