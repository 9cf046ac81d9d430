#include <set>

#include "rules/presets/cinn.h"
#include "search/buckets/points.h"
#include "search/budget.h"
#include "search/domain_search.h"
#include "search/strategy/expected_gain.h"
#include "search/warm_start.h"
#include "tests/support/rig.h"
#include "tools/replay.h"

namespace redtune::test {
namespace {

std::vector<Config> proposals(const Workload& w, StrategyKind kind, size_t count) {
  Space space = space_of(w);
  SpaceConfigs source(space, {}, {});
  const std::unique_ptr<Strategy> strategy = make_strategy(source, {.kind = kind, .draws = 50});
  std::vector<Config> all;
  for (size_t before = 1; all.size() < count && std::exchange(before, all.size()) != all.size();) {
    for (const Proposal& proposal : strategy->propose({}, 16)) all.push_back(proposal.config);
  }
  all.resize(std::min(all.size(), count));
  return all;
}

TEST(Strategies, NeverRepeatAndStayWithinWhatTheExhaustiveOneLists) {
  const Workload w = workload("x: f32[4, 8]", "y = sum(x, axis=1)");
  const std::vector<Config> listed = proposals(w, StrategyKind::Exhaustive, kMaxI32);
  const std::set<Config> space(listed.begin(), listed.end());
  EXPECT_EQ(space.size(), listed.size());
  for (const StrategyKind kind : {StrategyKind::Evolutionary, StrategyKind::Uniform}) {
    const std::vector<Config> some = proposals(w, kind, 48);
    EXPECT_EQ(std::set(some.begin(), some.end()).size(), 48);
    for (const Config& config : some) EXPECT_TRUE(space.contains(config)) << to_string(config);
  }
}

TEST(ExpectedGain, FadesUnlessTrialsGain) {
  std::vector<double> times(30, 10);
  times[0] = 100;
  EXPECT_LT(expected_gain(times, 40), kWorthwhileGain);
  EXPECT_GT(expected_gain(times, 80), kWorthwhileGain);
  EXPECT_GT(expected_gain(std::span(times).first(15), 40), kWorthwhileGain);
  times[20] = 9.99;
  EXPECT_LT(expected_gain(times, 40), kWorthwhileGain);
  times[20] = 9;
  EXPECT_GT(expected_gain(times, 40), kWorthwhileGain);
}

TEST(SpaceConfigs, BuildNothingOnceTheirTimeIsUp) {
  const Workload w = workload("x: f32[4, 8]", "y = sum(x, axis=1)");
  Space space = space_of(w);
  SpaceConfigs source(space, {}, {});
  source.stop_at(Clock::now());
  EXPECT_THAT(make_strategy(source, {})->propose({}, 4), testing::IsEmpty());
  source.stop_at(Clock::time_point::max());
  EXPECT_THAT(make_strategy(source, {.draws = 20})->propose({}, 4), testing::SizeIs(4));
}

TEST(SpaceConfigs, ImproveEveryKernelInOneMove) {
  const Workload w = workload("a: f32[4096, 4096]; b: f32[3000, 2048]; c: f32[8000, 1024]",
                              "y = sum(a, axis=1); z = max(b, axis=1); v = min(c, axis=1)",
                              R"("outputs": ["y", "z", "v"])");
  Space space = space_of(w);
  SpaceConfigs source(space, {}, {});
  Config slow = {{"k1.share_launch", "no"}, {"k2.share_launch", "no"}};
  for (const std::string kernel : {"", "k1.", "k2."})
    slow[kernel + "vector_num"] = slow[kernel + "reduce_inner_num"] = 1;
  slow = space.build(preferring(slow)).config;

  Random random(0);
  const Config best = std::ranges::min(source.neighbours(slow, random), {}, [](const Proposal& p) {
                        return p.prediction.time_us;
                      }).config;
  std::set<std::string_view> changed;
  for (const auto& [name, choice] : slow) {
    if (!best.contains(name) || best.at(name) != choice) changed.insert(kernel_prefix(name));
  }
  EXPECT_THAT(changed, ElementsAre("", "k1.", "k2."));
}

/// Eight means of `x` that each wait for the last, and so take a kernel each.
std::string large_program(const std::string& result) {
  const char* both = "; a = a - mean(a, 0, keepdims=True); a = a - mean(a, 1, keepdims=True)";
  return "a = x" + repeated(both, 4) + "; y = " + result;
}

TEST(FirstPick, ImprovesEveryPartOfALargeProgram) {
  const Workload w = workload("x: bf16[4096, 2048]", large_program("bf16(a)"));
  Space space = space_of(w);
  ASSERT_TRUE(SpaceConfigs(space, {}, {}).is_large());
  const Schedule picked = space.build(exactly(first_pick(space, Model::shipped()))).schedule;
  const PartTimes usual = predict_parts(Model::shipped(), space.usual().schedule);
  ASSERT_GT(usual.size(), 6);
  for (const auto& [part, time_us] : predict_parts(Model::shipped(), picked))
    EXPECT_LT(time_us, usual.at(part)) << part;
}

TEST(Strategies, TheRandomOneDrawsTheTilesOfALargeProgramToo) {
  const Workload w = workload("x: f32[256, 256]", large_program("a"));
  Space space = space_of(w);
  ASSERT_TRUE(SpaceConfigs(space, {}, {}).is_large());
  EXPECT_THAT(proposals(w, StrategyKind::Uniform, 16), testing::SizeIs(16));
}

TEST(Parts, HoldTheKernelsThatWereSplitOffThemUnlessLaunchesAreShared) {
  const Workload w = workload("a: f32[65536, 64]; b: f32[512, 512]",
                              "y = sum(a, axis=0); z = max(b, axis=1)", R"("outputs": ["y", "z"])");
  Space space = space_of(w);
  const auto parts_with = [&](const char* combine, const char* shares) {
    const Config config = {{"grid_combine", combine},
                           {"k1.share_launch", shares},
                           {"warp_num", 8},
                           {"k0b.warp_num", 8},
                           {"k1.warp_num", 8}};
    return separate_parts(space.build(preferring(config)).schedule);
  };
  using testing::FieldsAre;
  EXPECT_THAT(parts_with("second_kernel", "no"),
              ElementsAre(FieldsAre("k0", 2), FieldsAre("k1", 1)));
  EXPECT_THAT(parts_with("second_kernel", "yes"), testing::IsEmpty());
}

TEST(FastestParts, ComeTogetherFromTrialsOfOneStructure) {
  const auto config = [](const char* fuse, i64 first, i64 second) {
    return Config{{"fuse", fuse}, {"k0b.warp_num", first}, {"k1.warp_num", second}};
  };
  const std::vector<Part> parts = {{"k0", 2}, {"k1", 1}};
  FastestParts fastest(3);
  fastest.offer(config("rows", 1, 1), parts, std::vector{10.0, 10.0});
  fastest.offer(config("rows", 2, 2), parts, std::vector{8.0, 30.0});
  fastest.offer(config("rows", 4, 4), parts, std::vector{30.0, 9.5});
  fastest.offer(config("all", 8, 8), parts, std::vector{1.0, 1.0});
  EXPECT_EQ(fastest.improve(config("rows", 1, 1), 0.1), config("rows", 2, 4));
  EXPECT_EQ(fastest.improve(config("rows", 1, 1), 1), config("rows", 2, 1));
}

TEST(FastestParts, ForgetTheSlowestVersionsOfAPart) {
  const auto config = [](i64 warps) { return Config{{"warp_num", warps}}; };
  const std::vector<Part> parts = {{"k0", 1}};
  FastestParts fastest(2);
  fastest.offer(config(1), parts, std::vector{30.0});
  fastest.offer(config(2), parts, std::vector{20.0});
  EXPECT_EQ(fastest.improve(config(1), 0), config(2));
  fastest.offer(config(4), parts, std::vector{10.0});
  EXPECT_EQ(fastest.improve(config(2), 0), config(4));
  EXPECT_EQ(fastest.improve(config(1), 0), config(1));
}

TEST(DistantEnds, AreThoseOfWideBucketsAlone) {
  const Workload w =
      workload("x: f32[M, 1024]", "y = sum(x, axis=0)", R"("dims": {"M": [1, 16384]})");
  const auto ends = [&](Range rows, i64 typical, i64 most_bytes) {
    return distant_ends(w.signature, {{rows}, {1}, false, {typical}}, most_bytes);
  };
  EXPECT_THAT(ends({129, 16384}, 1850, kMaxI64),
              ElementsAre(ElementsAre(testing::Lt(300)), ElementsAre(testing::Gt(10000))));
  EXPECT_THAT(ends({129, 16384}, 1850, 1 << 24), testing::IsEmpty());
  EXPECT_THAT(ends({1025, 2048}, 1500, kMaxI64), testing::IsEmpty());
}

TEST(Budget, OnlyTheDefaultStretchesAndEachNamesTheFlagsThatWouldDo) {
  const Workload w = workload("x: f32[M]", "y = sum(x)", R"("dims": {"M": [1, 64]})");
  const Budget given(w.signature, Basis::Measured, {.budget_s = 2});
  EXPECT_FALSE(given.may_stretch());
  EXPECT_EQ(given.flags_for(110), "--budget 20");
  EXPECT_GE(Budget(w.signature, Basis::Measured, {.budget_s = 20}).most_tasks(), 110);
  EXPECT_TRUE(Budget(w.signature, Basis::Measured, {}).may_stretch());
}

TEST(WarmStart, OffersTheNearestShapeOfTheSameProgram) {
  const auto rows = [](const char* type) { return workload(type, "y = sum(x, axis=1)"); };
  const std::vector<Table> tables = {
      made_up_table(rows("x: f32[2000000, 8]")), made_up_table(rows("x: f32[8, 2000000]")),
      made_up_table(workload("x: f32[9, 1000000]", "y = max(x, axis=0)"))};
  const Workload w = rows("x: f32[9, 1000000]");
  EXPECT_THAT(WarmStart(w, target(), tables).near({}, 3),
              ElementsAre(tables[1].entries[0].config, tables[0].entries[0].config));
}

TEST(WarmStart, SiblingsSayWhatToExpectOnlyOnSimilarInputs) {
  const auto member = [](const char* name, const char* input, const char* program) {
    return workload(input, program, fmt::format(R"("name": "{}")", name));
  };
  const auto tuned = [](const Workload& w, double over_floor) {
    Table table = made_up_table(w);
    table.entries[0].timings = {{{}, over_floor, 1}};
    return std::make_shared<const Table>(table);
  };
  const Workload w = member("n[T=f16]", "x: f16[64, 512]", "y = f16(sum(x, axis=1))");
  const auto same = tuned(member("n[T=bf16]", "x: bf16[64, 512]", "y = bf16(sum(x, axis=1))"), 1.3);
  const auto wide = tuned(member("n[T=f32]", "x: f32[64, 512]", "y = f32(sum(x, axis=1))"), 1.1);
  const auto far = tuned(member("n[T=f64]", "x: f64[64, 4096]", "y = f64(sum(x, axis=1))"), 1.2);
  EXPECT_EQ(WarmStart(w, target(), {}, {far, wide, same}).siblings_over_floor({}), 1.3);
  EXPECT_EQ(WarmStart(w, target(), {}, {far, wide}).siblings_over_floor({}), 1.1);
  EXPECT_EQ(WarmStart(w, target(), {}, {far}).siblings_over_floor({}), std::nullopt);

  const std::vector<Table> stored = {*same};
  EXPECT_THAT(WarmStart(w, target(), stored).near({}, 2), ElementsAre(same->entries[0].config));
  EXPECT_FALSE(WarmStart(w, target(), stored).has_siblings()) << "their budget is not known";
  const std::vector<Table> own = {made_up_table(w)};
  EXPECT_FALSE(WarmStart(w, target(), own, {same}).has_siblings()) << "tuning again searches on";
}

TEST(Builder, CompilesASharedKernelOnce) {
  const Workload w = workload("x: f32[2**20]", "y = sum(x)");
  CompilePool compilers(redtune_program(), Backend::Gpu);
  Builder builder(compilers, target().arch);
  for (const i64 warps : {1, 2, 4}) {
    const Build build =
        builder.generate(space_of(w).build(exactly({{"grid_combine", "second_kernel"},
                                                    {"k0b.tree_reduce_num", 32 * warps},
                                                    {"k0b.warp_num", warps}})));
    for (const auto& kernel : builder.compile_apart(build)) EXPECT_EQ(kernel.get().log, "");
  }
  EXPECT_EQ(compilers.compiles(), 4);
}

TEST(DomainSearch, KeepsTheCodeOfOnlyItsBestAttempts) {
  const Workload w = workload("x: f32[8, 256]", "y = sum(x, axis=1)");
  const TestDirectory dir;
  Database database(dir / "a.db", Database::Mode::Write);
  CompilePool compilers(redtune_program(), Backend::Gpu);
  Progress progress;
  TrialRunner runner(w, {target(), compilers, nullptr, database, progress});
  DomainSearch search(w, runner, Domain::tuned(w.signature),
                      {.strategy = {}, .model = {}, .most_in_the_running = 3});
  search.begin({});
  const Build cinn = runner.builder().generate(cinn_default(search.space()));
  search.run({.trials = 16});
  EXPECT_EQ(search.trials(), 16);
  EXPECT_EQ(search.ranking().size(), 3);
  const auto before = compilers.compiles();
  for (const Attempt* best : search.ranking())
    runner.builder().compile_apart(*best->build)[0].wait();
  EXPECT_EQ(compilers.compiles(), before);
  runner.builder().compile(cinn).wait();
  EXPECT_EQ(compilers.compiles(), before + 1);
}

/// Tunes for real. On the CPU back end the times are the host's, which is enough to rank by.
TEST(Replay, RegretIsTheBestTimeSoFarOverTheBestRecorded) {
  const Workload w = workload("x: f32[4096, 1024]", "y = sum(x, axis=1)");
  Record record{w, target(), Domain::tuned(w.signature), {}};
  Space space = space_of(w);
  for (const Config& config : proposals(w, StrategyKind::Uniform, 24))
    record.trials.emplace_back(config,
                               Model().predict(space.build(exactly(config)).schedule).time_us);
  std::ranges::sort(record.trials, {}, [](const auto& trial) { return trial.second; });
  record.trials.back().second = record.trials.front().second / 2;

  const Replay replay(record, {});
  const std::vector<double> evolved = replay.regrets({.explores = false}, 26);
  EXPECT_DOUBLE_EQ(evolved.front(), 2);
  EXPECT_EQ(evolved.at(4), 2) << "it found what only the record's times could have told it";
  EXPECT_EQ(evolved.at(23), 1) << "it repeated a config";
  EXPECT_NE(replay.regrets({.kind = StrategyKind::Uniform, .seed = 1}, 24),
            replay.regrets({.kind = StrategyKind::Uniform, .seed = 2}, 24));
}

}  // namespace
}  // namespace redtune::test
