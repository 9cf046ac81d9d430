#include <set>

#include "rules/presets/cinn.h"
#include "search/buckets/grid.h"
#include "search/domain_search.h"
#include "search/job.h"
#include "search/warm_start.h"
#include "tests/support/rig.h"
#include "tools/replay.h"
#include "tools/verify.h"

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

TEST(BucketGrid, CoversTheRangeExactlyAndGivesHotValuesTheirOwnBuckets) {
  const Workload w = workload("x: f32[M, N]", "y = sum(x, axis=1)",
                              R"("dims": {"M": {"range": [1, 70], "hot": [8, 33]}, "N": [3, 90]})");
  const BucketGrid grid = make_grid(w.signature, {{{50, 20}, 100}}, 60, kMaxI32);
  for (i64 i = 0; i < i64{70} * 88; ++i) {
    const Point point = {1 + i / 88, 3 + i % 88};
    ASSERT_EQ(std::ranges::count_if(grid.cells,
                                    [&](const Cell& cell) {
                                      return std::ranges::any_of(
                                          cell.variants, [&](const auto& variant) {
                                            return variant && variant->domain.contains(point);
                                          });
                                    }),
              1)
        << w.signature.describe(point);
  }
  for (const i64 hot : {8, 33, 50})
    EXPECT_TRUE(std::ranges::any_of(grid.cells, [&](const Cell& cell) {
      return cell.bucket[0] == Range{hot, hot};
    })) << hot;
}

TEST(BucketGrid, DoesNotTimeCornersPastTheLimit) {
  const Workload w = workload("x: f32[M, N]", "y = sum(x, axis=1)",
                              R"("dims": {"M": [1, 1000000], "N": [1, 1000000]})");
  int untimed = 0;
  for (const Cell& cell : make_grid(w.signature, {}, 100, 1 << 30).cells) {
    for (const std::optional<Variant>& variant : cell.variants) {
      untimed += variant && !variant->timed ? 1 : 0;
      EXPECT_TRUE(!variant || !variant->timed ||
                  w.signature.bytes_at(variant->domain.typical) <= 1 << 30);
    }
  }
  EXPECT_GT(untimed, 0);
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
  for (const Attempt* best : search.ranking()) runner.builder().compile(*best->build).wait();
  EXPECT_EQ(compilers.compiles(), 16);
  runner.builder().compile(cinn).wait();
  EXPECT_EQ(compilers.compiles(), 17);
}

/// Tunes for real. On the CPU back end the times are the host's, which is enough to rank by.
class Tuning : public OnEachBackend {
 protected:
  Outcome tune(const Workload& w, i64 trials) {
    CompilePool compilers(redtune_program(), GetParam());
    MeasureClient client({redtune_program(), 0, target()}, compilers);
    progress.trials = 0;
    const Outcome outcome =
        tune_job({w}, {{client.target(), compilers, &client, database, progress}},
                 {.trials = trials, .model = Model::shipped()}, [](const Outcome&) {})
            .at(0);
    EXPECT_EQ(outcome.error, "");
    return outcome;
  }

  TestDirectory dir;
  Database database{dir / "a.db", Database::Mode::Write};
  Progress progress;
};
INSTANTIATE_ON_EACH_BACKEND(Tuning);

TEST_P(Tuning, StartsWithCinnsDefaultAndResumes) {
  const Workload w = workload("x: f32[8, 256]", "y = sum(x, axis=1)");
  const Outcome outcome = tune(w, 6);
  EXPECT_EQ(outcome.basis, Basis::Measured);
  EXPECT_TRUE(outcome.summary.gain && outcome.summary.over_floor);
  const Config first = database.trials(study_of(database.tables().at(0))).at(0).config;
  EXPECT_THAT(to_string(first), HasSubstr("tree_reduce_num=32 vector_num=1 warp_num=8"));
  EXPECT_EQ(tune(w, 9).trials, 9);
  EXPECT_EQ(progress.trials, 3);
}

TEST_P(Tuning, AfterAnUpgradeTimesOnlyTheBestFewAgain) {
  const Workload w = workload("x: f32[8, 256]", "y = sum(x, axis=1)");
  tune(w, 14);
  dir.sql("a.db", "UPDATE studies SET nvrtc = '12.0'");
  tune(w, 14);
  EXPECT_THAT(progress.trials.load(), testing::AllOf(testing::Ge(6), testing::Le(8)));
  dir.sql("a.db", "UPDATE trials SET source = 'of other code'");
  tune(w, 14);
  EXPECT_GE(progress.trials, 6);
}

TEST_P(Tuning, InvariantBucketsGiveTheSameBitsAtEveryBatchSize) {
  const Workload w =
      workload("x: f32[M, 200]", "y = x - logsumexp(x, axis=1, keepdims=True)",
               R"("dims": {"M": {"range": [1, 24], "hot": [1]}}, "invariant_over": ["M"])");
  EXPECT_TRUE(tune(w, 24).invariance_cost);
  const Verdict verdict = verify_table(database.tables().at(0), rig().tasks(), kMaxI32);
  EXPECT_THAT(verdict.problems, testing::IsEmpty());
  EXPECT_EQ(verdict.batches, 24);
}

TEST_P(Tuning, SeveralDevicesShareAJobAndItsDatabase) {
  if (on_gpu()) GTEST_SKIP() << "two workers on one GPU would disturb each other";
  CompilePool compilers(redtune_program(), GetParam());
  std::deque<MeasureClient> clients;
  std::array<Progress, 2> counts;
  std::vector<TuneContext> devices;
  for (Progress& count : counts) {
    MeasureClient& client =
        clients.emplace_back(MeasureClient::Settings{redtune_program(), 0, target()}, compilers);
    devices.push_back({client.target(), compilers, &client, database, count});
  }
  tune_job({workload("x: f32[8, 256]", "y = sum(x, axis=1)"),
            workload("x: f32[8, 256]", "y = sum(x, axis=0)", R"("name": "v")")},
           devices, {.trials = 4}, [](const Outcome& outcome) { EXPECT_EQ(outcome.error, ""); });
  for (const Progress& count : counts) EXPECT_EQ(count.trials, 4);
  EXPECT_EQ(database.tables().size(), 2);
}

TEST_P(Tuning, ItsTrialsCanBeReplayed) {
  tune(workload("x: f32[8, 256]", "y = max(x, axis=1)"), 8);
  const std::vector<Record> records = decode_records(encode_records(database, database.tables()));
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0].trials.size(), 8);
  for (const StrategyKind kind :
       {StrategyKind::Evolutionary, StrategyKind::Uniform, StrategyKind::Exhaustive}) {
    const std::vector<double> regrets = Replay(records[0], {}).regrets({.kind = kind}, 10);
    EXPECT_TRUE(std::ranges::is_sorted(regrets, std::greater<>()));
    EXPECT_EQ(regrets.at(7), 1);
  }
}

}  // namespace
}  // namespace redtune::test
