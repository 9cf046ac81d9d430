#include "measure/timing/sampling.h"

#include <gmock/gmock.h>

#include <utility>

namespace redtune::test {
namespace {

using testing::ElementsAre;

/// Gives the times in turn, and then the last one for ever.
std::function<double()> timer(std::vector<double> times, size_t& calls) {
  return [times = std::move(times), &calls] { return times[std::min(calls++, times.size() - 1)]; };
}

bool alone(double /*watch_us*/) { return false; }
bool shared(double /*watch_us*/) { return true; }

auto is_disturbed(bool by_another_process) {
  return testing::Throws<Disturbed>(testing::Property(&Disturbed::is_shared, by_another_process));
}

TEST(Sampling, TakesTheMedianAfterAWarmUp) {
  size_t calls = 0;
  EXPECT_THAT(sample_times({timer({50, 10.2, 30, 10}, calls)}, {3, 100}, alone), ElementsAre(10.2));
}

TEST(Sampling, DropsTheHopelessOnlyAfterASecondLook) {
  size_t calls = 0;
  EXPECT_THAT(sample_times({timer({50, 40}, calls)}, {3, 20}, alone), ElementsAre(40));
  EXPECT_EQ(std::exchange(calls, 0), 2);
  EXPECT_THAT(sample_times({timer({500, 11, 10}, calls)}, {3, 20}, alone), ElementsAre(10));
}

TEST(Sampling, RepeatsADisturbedRoundAndGivesUpOnEndlessOnes) {
  size_t calls = 0;
  EXPECT_THAT(sample_times({timer({11, 90, 10, 80, 10}, calls)}, {3, 100}, alone), ElementsAre(10));
  const auto endless = [&](const Watch& watch) {
    calls = 0;
    sample_times({timer({11, 10, 90}, calls)}, {3, 100}, watch);
  };
  EXPECT_THAT([&] { endless(alone); }, is_disturbed(false));
  EXPECT_THAT([&] { endless(shared); }, is_disturbed(true));
}

TEST(Sampling, TrustsLongReplaysOnlyOnAGpuThatIsNotShared) {
  size_t calls = 0;
  for (const double hopeless_us : {100.0, 1e9}) {
    const auto sample = [&](double time_us, const Watch& watch) {
      return sample_times({timer({time_us}, calls)}, {3, hopeless_us}, watch);
    };
    EXPECT_THAT(sample(300, shared), ElementsAre(300));
    EXPECT_THAT(sample(3000, alone), ElementsAre(3000));
    EXPECT_THAT([&] { sample(3000, shared); }, is_disturbed(true));
  }
}

TEST(Patience, WaitsOnceForAProcessThatStaysAndAgainForANewOne) {
  Patience patience(std::chrono::seconds(30));
  const auto allows = [&](int repeats, int second) {
    return patience.allows_another(repeats,
                                   Patience::Clock::time_point(std::chrono::seconds(second)));
  };
  EXPECT_TRUE(allows(0, 0));
  EXPECT_TRUE(allows(200, 29));
  EXPECT_FALSE(allows(201, 31));
  EXPECT_TRUE(allows(0, 40));
  EXPECT_FALSE(allows(1, 41));
  EXPECT_TRUE(allows(0, 100));
  EXPECT_TRUE(allows(1, 101));
}

}  // namespace
}  // namespace redtune::test
