#include "database/json_table.h"
#include "frontend/job.h"
#include "runtime/operation.h"
#include "search/domain_search.h"
#include "search/job.h"
#include "search/recompile.h"
#include "tests/support/rig.h"
#include "tools/replay.h"
#include "tools/verify.h"

namespace redtune::test {
namespace {

TEST(Tuner, SearchesOnlySomeOfTooManyHotValuesAndSaysSo) {
  const Workload w =
      workload("x: f32[M, 1]", "y = sum(x, axis=1)",
               R"("dims": {"M": {"range": [1, 65536], "hot": [3, 11, 19, 27, 35, 43, 51, 59]}})");
  const TestDirectory dir;
  Database database(dir / "a.db", Database::Mode::Write);
  CompilePool compilers(redtune_program(), Backend::Gpu);
  std::string warning;
  Progress progress;
  progress.warn = [&](const std::string& message) {
    EXPECT_EQ(progress.trials, 0);
    warning = message;
  };
  tune_workload(w, {target(), compilers, nullptr, database, progress},
                {.trials = 1, .strategy = StrategyKind::Exhaustive}, {}, 1);
  EXPECT_THAT(warning, testing::ContainsRegex("needs --trials [0-9]+; 12 are searched"));
  std::vector<i64> timed;
  std::vector<Range> buckets;
  const Table table = database.tables().at(0);
  for (const Entry& entry : table.entries) {
    buckets.push_back(entry.domain.bucket[0]);
    for (const Timing& timing : entry.timings) timed.push_back(timing.point[0]);
  }
  EXPECT_THAT(timed, testing::AllOf(testing::SizeIs(12), testing::Contains(testing::Gt(59))));
  for (const i64 hot : w.signature.dims[0].hot)
    EXPECT_THAT(buckets, testing::Contains(Range{hot, hot}));
}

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

TEST_P(Tuning, AMemberStopsEarlyOnceItIsAsNearItsFloorAsItsSiblings) {
  const Workload w = workload("x: f32[8, 256]", "y = sum(x, axis=1)");
  CompilePool compilers(redtune_program(), GetParam());
  MeasureClient client({redtune_program(), 0, target()}, compilers);
  TrialRunner runner(w, {client.target(), compilers, &client, database, progress});
  DomainSearch search(w, runner, Domain::tuned(w.signature), {});
  search.begin({}, Precedent{{{{"tree_reduce_num", 8}}}, 1e6});
  EXPECT_EQ(search.trials(), 2);
  search.run({.trials = 40, .patience = 40});
  EXPECT_LT(search.trials(), 40);
  EXPECT_TRUE(search.is_level());

  // With no floor there is no evidence.
  TrialRunner blind(w, {target(), compilers, nullptr, database, progress});
  DomainSearch unsure(w, blind, Domain::tuned(w.signature), {});
  unsure.begin({}, Precedent{{}, 1e6});
  EXPECT_FALSE(unsure.has_started_well());
}

TEST_P(Tuning, AScanAlsoStartsFromTheEstimatesPick) {
  const Workload w = workload("x: f32[8, 256]", "y = cumsum(x, axis=1)");
  CompilePool compilers(redtune_program(), GetParam());
  MeasureClient client({redtune_program(), 0, target()}, compilers);
  TrialRunner runner(w, {client.target(), compilers, &client, database, progress});
  DomainSearch::Settings settings;
  settings.model = Model::shipped();
  DomainSearch search(w, runner, Domain::tuned(w.signature), settings);
  search.begin({});
  const i64 trials = search.trials();
  search.try_like({first_pick(search.space(), Model())});
  EXPECT_EQ(search.trials(), trials);
}

TEST_P(Tuning, TimesEachPartByItselfAndLeavesTheWorkspaceFit) {
  const Workload w = workload("a: f32[64, 8]; b: f32[4, 64]",
                              "y = sum(a, axis=0); z = max(b, axis=1)", R"("outputs": ["y", "z"])");
  CompilePool compilers(redtune_program(), GetParam());
  MeasureClient client({redtune_program(), 0, target()}, compilers);
  TrialRunner runner(w, {client.target(), compilers, &client, database, progress});
  Space space(w, client.target(), Domain::tuned(w.signature));
  const Candidate candidate = space.build(preferring({{"k1.share_launch", "no"}}));
  const Build build = runner.builder().generate(candidate);
  const auto parts_us = [&](double hopeless_us) {
    const auto screened = runner.screen(build, runner.builder().compile_apart(build),
                                        separate_parts(candidate.schedule), 0, hopeless_us);
    EXPECT_EQ(screened.trial.status, TrialStatus::Ok);
    return screened.parts_us;
  };
  EXPECT_THAT(parts_us(1e9), ElementsAre(testing::Gt(0), testing::Gt(0)));
  EXPECT_THAT(parts_us(1e-3), testing::IsEmpty());
}

TEST_P(Tuning, AWideBucketsFinalistsAreRankedByTheirTimesAtItsEnds) {
  const Workload w = workload("x: f32[M, 8]", "y = sum(x, axis=0)", R"("dims": {"M": [1, 512]})");
  CompilePool compilers(redtune_program(), GetParam());
  MeasureClient client({redtune_program(), 0, target()}, compilers);
  TrialRunner runner(w, {client.target(), compilers, &client, database, progress});
  DomainSearch search(w, runner, {{{1, 512}}, {1}, false, {32}}, {});
  search.begin({});
  ASSERT_EQ(search.trials(), 2);
  const auto ratio = [&] {
    const auto [low, high] =
        std::minmax({search.ranking().at(0)->to_domain, search.ranking().at(1)->to_domain});
    return high / low;
  };
  const double predicted = ratio();
  search.race({.finalists = 2});
  EXPECT_EQ(ratio(), predicted);
  search.race({.finalists = 2, .ends = {{2}, {500}}});
  EXPECT_NE(ratio(), predicted);
  EXPECT_LE(search.ranking().at(0)->score(), search.ranking().at(1)->score());
}

TEST_P(Tuning, MisalignedPointersGetAKernelThatOlderReadersPassOver) {
  const Workload w = parse_workload("w", R"j({
      "dims": {"LD": [8192, 16384], "STEP": [1, 1]},
      "inputs": {"x": {"type": "f16[4, 8192]", "strides": ["LD", "STEP"]}},
      "program": ["y = x - max(x, axis=1, keepdims=True)"], "outputs": ["y"]})j");
  CompilePool compilers(redtune_program(), Backend::Gpu);
  tune_workload(w, {target(), compilers, nullptr, database, progress},
                {.trials = 12, .model = Model::shipped()}, {}, 1);
  const Table stored = database.tables().at(0);
  ASSERT_EQ(stored.entries.size(), 4);
  EXPECT_EQ(stored.format_version(), 1);
  const Json exported = Json::parse(encode_json_table({stored}));
  EXPECT_EQ(exported["entries"].size(), 3);

  CompilePool own(redtune_program(), GetParam());
  Table table = decode_json_table(exported, parse_workload).at(0);
  table.target = rig().device().target();
  table = compile_table(table, own);
  const Operation operation(table, nullptr);
  alignas(16) std::array<char, 32> memory{};
  const auto domain_for = [&](size_t offset) {
    const std::array<void*, 2> args = {&memory.at(offset), &memory.at(2 * offset)};
    const size_t entry = operation.select(Point{12288, 1}.data(), args.data());
    return table.entries[entry].domain.describe(w.signature);
  };
  EXPECT_EQ(domain_for(0), "LD=8192..16384/8 STEP=1..1");
  EXPECT_EQ(domain_for(2), "LD=8192..16384 STEP=1..1 misaligned");
  EXPECT_THAT(verify_table(table, rig().tasks(), kMaxI32).problems, testing::IsEmpty());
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

TEST_P(Tuning, RepeatsOnlyTheTrialsThatTheMachineCutShort) {
  const Workload w = workload("x: f32[8, 256]", "y = sum(x, axis=1)");
  tune(w, 4);
  const std::string fail_cinns =
      "UPDATE trials SET time_us = NULL, status = '{}' WHERE config = "
      "(SELECT config FROM trials ORDER BY created_us LIMIT 1)";
  for (const auto& [status, repeats] : {std::pair("uncompiled", 0), {"aborted", 1}}) {
    dir.sql("a.db", fmt::format(fmt::runtime(fail_cinns), status));
    tune(w, 4);
    EXPECT_EQ(progress.trials, repeats) << status;
  }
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

TEST_P(Tuning, ItsTrialsAreExportedWithTheirLatestTimes) {
  tune(workload("x: f32[8, 256]", "y = max(x, axis=1)"), 8);
  const std::vector<Record> records = decode_records(encode_records(database, database.tables()));
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0].trials.size(), 8);
  std::map<Config, double> latest;
  for (const Trial& trial : database.trials(study_of(database.tables().at(0))))
    latest[trial.config] = trial.time_us.value_or(latest[trial.config]);
  for (const auto& [config, time_us] : records[0].trials)
    EXPECT_NEAR(time_us, latest.at(config), 0.001) << to_string(config);
}

// Every time is the model's prediction, except that its last choice is twice as fast as its first.
}  // namespace
}  // namespace redtune::test
