// Random programs, shapes, strides and schedules against the reference.
// REDTUNE_TEST_PROGRAMS and REDTUNE_TEST_SEED make the run longer, or another one.
#include <fmt/ranges.h>

#include <deque>
#include <set>

#include "measure/compile/compile_pool.h"
#include "search/buckets/grid.h"
#include "tests/support/random_program.h"
#include "tests/support/rig.h"

namespace redtune::test {
namespace {

/// Every fifth draw takes misaligned pointers.
Domain tuned_domain(const RandomProgram& program, u64 seed) {
  Domain domain = domain_around(program.workload.signature, program.point);
  domain.misaligned = !domain.general && seed % 5 == 4;
  return domain;
}

struct Draw {
  Draw(u64 seed, const Target& gpu, i64 most_elements)
      : random(seed),
        program(random_program(random, most_elements)),
        general(pick(random, 6) == 0),
        candidate(
            Space(program.workload, gpu,
                  general ? Domain::any(program.workload.signature) : tuned_domain(program, seed))
                .sample(random)) {}

  Random random;
  RandomProgram program;
  bool general;
  Candidate candidate;
  Generated code = generate(candidate.schedule);
  std::shared_future<Compiled> compiled;
};

struct Coverage {
  void add(const Schedule& schedule) {
    traits.merge(traits_of(schedule));
    for (const Kernel& kernel : schedule.kernels) {
      for (const ValueId id : schedule.values_of(kernel, Value::Kind::Compute))
        ops.insert(schedule.values[id].op);
      for (const ValueId id : schedule.values_of(kernel, Value::Kind::Reduce))
        reducers.insert(schedule.values[id].reducer);
    }
  }

  std::set<Op> ops;
  std::set<Reducer> reducers;
  std::set<std::string> traits;
};

using RandomPrograms = OnEachBackend;
INSTANTIATE_ON_EACH_BACKEND(RandomPrograms);

TEST_P(RandomPrograms, MatchTheReference) {
  const u64 first = setting("REDTUNE_TEST_SEED", 0);
  const u64 count = setting("REDTUNE_TEST_PROGRAMS", 120);
  CompilePool compilers(redtune_program(), GetParam());
  const Target& gpu = rig().device().target();
  Coverage coverage;
  const auto prepare = [&](u64 seed) {
    auto draw = std::make_unique<Draw>(seed, gpu, on_gpu() ? 1 << 19 : 1 << 13);
    draw->compiled = compilers.submit(rig().source_of(draw->code), gpu.arch);
    return draw;
  };
  std::deque<std::future<std::unique_ptr<Draw>>> ahead;
  for (u64 next = first; next < first + count || !ahead.empty(); ahead.pop_front()) {
    while (next < first + count && std::cmp_less(ahead.size(), 4 * compilers.size()))
      ahead.push_back(std::async(std::launch::async, prepare, next++));
    SCOPED_TRACE(fmt::format("seed {}", next - ahead.size()));
    const std::unique_ptr<Draw> drawn = ahead.front().get();
    const Draw& draw = *drawn;
    const Compiled& compiled = draw.compiled.get();
    EXPECT_EQ(compiled.binary.empty()
                  ? compiled.log
                  : rig().check(draw.program.workload, draw.code.plan, compiled.binary,
                                draw.program.point,
                                draw.general || draw.candidate.schedule.domain.misaligned ? 1 : 0),
              "")
        << fmt::format("{} at {}\n{}\n{}", draw.general ? "general" : "tuned", draw.program.point,
                       draw.program.job, to_string(draw.candidate.config));
    coverage.add(draw.candidate.schedule);
    for (const auto& [name, choice] : draw.candidate.config) {
      if (!name.ends_with("_num") && name.find('.') == std::string::npos &&
          choice != Choice("no") &&
          std::ranges::count(kStructuralDecisions, name) + (name == "spare_copies" ? 1 : 0) > 0)
        coverage.traits.insert(name + "=" + to_string(choice));
    }
  }
  fmt::print("{} programs used {} of {} operations, {} of {} reducers, and: {}\n", count,
             coverage.ops.size(), every<Op>().size(), coverage.reducers.size(),
             every<Reducer>().size(), fmt::join(coverage.traits, "; "));
}

// A table stores only the config, and `import` builds the kernels from that.
TEST(RandomProgramDraws, AreBuiltAgainFromTheirConfigs) {
  const u64 first = setting("REDTUNE_TEST_SEED", 0);
  for (u64 seed = first; seed < first + setting("REDTUNE_TEST_PROGRAMS", 120); ++seed) {
    const Draw draw(seed, target(), 1 << 19);
    const Config& config = draw.candidate.config;
    SCOPED_TRACE(fmt::format("seed {}\n{}\n{}", seed, draw.program.job, to_string(config)));
    Space space(draw.program.workload, target(), draw.candidate.schedule.domain);
    EXPECT_NO_THROW(
        EXPECT_TRUE(generate(space.build(exactly(config)).schedule).kernels == draw.code.kernels));
  }
}

TEST(RandomProgramDraws, ReachEveryOperationAndReducer) {
  Coverage coverage;
  const size_t all = every<Op>().size() + every<Reducer>().size();
  for (u64 seed = 0; seed < 5000 && coverage.ops.size() + coverage.reducers.size() < all; ++seed)
    coverage.add(Draw(seed, target(), 1 << 14).candidate.schedule);
  EXPECT_EQ(coverage.ops.size(), every<Op>().size());
  EXPECT_EQ(coverage.reducers.size(), every<Reducer>().size());
}

}  // namespace
}  // namespace redtune::test
