#include "measure/timing/measure_client.h"

#include <thread>

#include "tests/support/rig.h"

namespace redtune::test {
namespace {

class Measuring : public OnEachBackend {
 protected:
  /// The kernels of `w`, with `line` put in front of what they do.
  CompiledPlan kernels(const Workload& w, const std::string& line = "") {
    Generated code =
        generate(Space(w, rig().device().target(), Domain::tuned(w.signature)).usual().schedule);
    code.kernels[0].insert(code.kernels[0].find("  using Team"), line);
    return {code.plan, {rig().compile(rig().source_of(code))}};
  }

  static MeasureClient::Settings impatient() {
    return {.program = redtune_program(), .patience = std::chrono::seconds(0)};
  }

  /// Has another process load the GPU steadily, for so long or until the thread is stopped.
  std::jthread keep_busy(CompilePool& compilers, std::chrono::seconds duration) {
    const Workload w = workload("x: f32[16384, 4096]", "y = sum(x, axis=1)");
    const Experiment load{{}, {kernels(w, "for (int i = 0; i < 1000; ++i) __nanosleep(1000);")}, 9};
    auto client = std::make_unique<MeasureClient>(impatient(), compilers);
    client->measure(w, load);
    const auto end = std::chrono::steady_clock::now() + duration;
    return std::jthread([=, client = std::move(client)](const std::stop_token& stop) {
      while (!stop.stop_requested() && std::chrono::steady_clock::now() < end)
        client->measure(w, load);
    });
  }
};
INSTANTIATE_ON_EACH_BACKEND(Measuring);

TEST_P(Measuring, RecordsWrongFaultyAndEndlessKernelsAndGoesOn) {
  CompilePool compilers(redtune_program(), GetParam());
  MeasureClient client({redtune_program(), 0, target(), std::chrono::seconds(on_gpu() ? 1 : 4)},
                       compilers);
  const Workload w = workload("x: f32[64, 32]", "y = sum(x, axis=1)");
  const auto status = [&](const std::string& line) {
    return client.measure(w, {{}, {kernels(w, line)}, 3}).status;
  };
  EXPECT_EQ(status("if (blockIdx.x % 2) return;"), TrialStatus::Wrong);
  EXPECT_EQ(status("store_one(out_y + (1LL << 44), 1.f);"), TrialStatus::Fault);
  EXPECT_EQ(status("while (*(volatile const f32*)in_x != 99) {}"), TrialStatus::Timeout);
  EXPECT_THAT(client.measure(w, {{}, {kernels(w)}, 3}).times_us, ElementsAre(testing::Gt(0)));
  EXPECT_THAT(client.floor_us(w, {}), testing::Optional(testing::Gt(0)));
}

TEST_P(Measuring, GivesEveryCandidateTheOriginalInPlaceInputs) {
  CompilePool compilers(redtune_program(), GetParam());
  MeasureClient client({redtune_program(), 0, target()}, compilers);
  const Workload w = workload("x: f32[8, 32]", "y = x + sum(x, axis=1, keepdims=True)",
                              R"("in_place": {"y": "x"})");
  const Experiment experiment{{}, {kernels(w)}, 3};
  for (int i = 0; i < 3; ++i) EXPECT_EQ(client.measure(w, experiment).status, TrialStatus::Ok);
}

TEST_P(Measuring, AWorkspaceThatDoesNotFitIsNoVerdictOnTheKernel) {
  CompilePool compilers(redtune_program(), GetParam());
  MeasureClient client({redtune_program(), 0, target()}, compilers);
  const Workload w = workload("x: f32[8, 32]", "y = sum(x, axis=1)");
  CompiledPlan greedy = kernels(w);
  greedy.plan.workspace_bytes = i64{1} << 58;
  EXPECT_EQ(client.measure(w, {{}, {greedy}, 3}).status, TrialStatus::Aborted);
  EXPECT_EQ(client.measure(w, {{}, {kernels(w)}, 3}).status, TrialStatus::Ok);
}

TEST_P(Measuring, MemoryThatRunsOutIsAnErrorOfTheJob) {
  if (!on_gpu()) GTEST_SKIP() << "the host may overcommit";
  CompilePool compilers(redtune_program(), GetParam());
  MeasureClient client({redtune_program(), 0, target()}, compilers);
  const Workload w = workload("x: f32[2**40]", "y = sum(x)");
  EXPECT_THAT([&] { client.measure(w, {{}, {kernels(w)}, 3}); },
              testing::ThrowsMessage<WorkError>(HasSubstr("out of memory")));
}

TEST_P(Measuring, AnotherProcessOnTheGpuNeverGivesAWrongTime) {
  if (!on_gpu()) GTEST_SKIP() << "the host's times are never steady";
  CompilePool compilers(redtune_program(), GetParam());
  MeasureClient client(impatient(), compilers);
  int noticed = 0;
  int timed = 0;
  // The replays of the first fit into one turn on the GPU, and those of the second do not.
  for (const char* input : {"x: f32[4096, 4096]", "x: f32[2**18, 4096]"}) {
    const Workload w = workload(input, "y = sum(x, axis=1)");
    Experiment experiment{{}, {kernels(w)}, 3};
    const double quiet_us = client.measure(w, experiment).times_us.at(0);
    std::jthread other = keep_busy(compilers, std::chrono::hours(1));
    for (int i = 0; i < 12; ++i) {
      if (i % 4 == 0 && i > 0) experiment.hopeless_us = quiet_us * (i == 4 ? 1.3 : 0.1);
      const Measurement shared = client.measure(w, experiment);
      if (shared.message == "another process is using the GPU") ++noticed;
      if (shared.status == TrialStatus::Disturbed) continue;
      ++timed;
      EXPECT_THAT(shared.times_us, ElementsAre(testing::Lt(1.3 * quiet_us))) << input << ", " << i;
    }
    other = {};
    EXPECT_THAT(client.measure(w, experiment).times_us, ElementsAre(testing::Lt(1.3 * quiet_us)))
        << input << ", once the other process has left";
  }
  EXPECT_GT(noticed, 0) << "the other process never disturbed a trial";
  EXPECT_GT(timed, 0) << "no time was taken beside the other process, so none was checked";
}

TEST_P(Measuring, RepeatsATrialUntilTheOtherProcessHasLeft) {
  if (!on_gpu()) GTEST_SKIP() << "the host's times are never steady";
  CompilePool compilers(redtune_program(), GetParam());
  MeasureClient client({.program = redtune_program()}, compilers);
  MeasureClient witness(impatient(), compilers);
  const Workload w = workload("x: f32[2**18, 4096]", "y = sum(x, axis=1)");
  const Experiment experiment{{}, {kernels(w)}, 3};
  const double quiet_us = client.measure(w, experiment).times_us.at(0);
  EXPECT_EQ(witness.measure(w, experiment).status, TrialStatus::Ok);
  const std::jthread other = keep_busy(compilers, std::chrono::seconds(2));
  EXPECT_EQ(witness.measure(w, experiment).message, "another process is using the GPU");
  EXPECT_THAT(client.measure(w, experiment).times_us, ElementsAre(testing::Lt(1.3 * quiet_us)));
}

}  // namespace
}  // namespace redtune::test
