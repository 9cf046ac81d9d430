#include "measure/timing/measure_server.h"

#include <list>
#include <map>

#include "ir/stored/json.h"
#include "measure/timing/benchmark.h"
#include "measure/timing/measure_client.h"

namespace redtune {
namespace {

constexpr double kFarPastHopeless = 2;

/// A plan's kernels, however they were divided among binaries.
class Loaded final : public Binary {
 public:
  Loaded(Device& device, const Plan& plan, const Message& binaries) {
    for (const Message& bytes : binaries) binaries_.push_back(device.load(bytes_of(bytes)));
    for (size_t i = 0; i < plan.launches.size(); ++i)
      homes_[plan.launches[i].kernel] = binaries_.at(binaries_.size() == 1 ? 0 : i).get();
  }

  void* kernel(const Launch& launch) override { return homes_.at(launch.kernel)->kernel(launch); }

 private:
  std::vector<std::unique_ptr<Binary>> binaries_;
  std::map<std::string, Binary*> homes_;
};

/// It holds the device, and the data of the shapes being timed.
class MeasureServer {
 public:
  explicit MeasureServer(DefinitionReader parse) : parse_(std::move(parse)) {}

  Message answer(const Message& request) {
    if (request.contains("open")) {
      const bool gpu = request["backend"] == Backend::Gpu;
      device_ = gpu ? open_gpu(request["open"])
                    : open_cpu(Json::parse(request["target"].get<std::string>()).get<Target>(), 1);
      return {{"target", Json(device_->target()).dump()}};
    }
    if (request.contains("reference")) {
      TaskCode cubins;
      for (const auto& [name, cubin] : request["reference"].items()) cubins[name] = bytes_of(cubin);
      tasks_ = std::make_unique<TaskRunner>(*device_, cubins);
    }
    if (request.contains("benchmark")) select_benchmark(request["benchmark"], request["timed"]);
    try {
      if (request.contains("floor")) return {{"floor", benchmarks_.front().second->floor_us()}};
      return request.contains("kernels") ? measure(request) : Message::object();
    } catch (const Disturbed& disturbed) {
      return {{"status", TrialStatus::Disturbed},
              {"message", disturbed.what()},
              {"shared", disturbed.is_shared()}};
    }
  }

 private:
  /// Several searches take turns, so the last few benchmarks are kept. The selected one goes
  /// first in the list.
  void select_benchmark(const Message& key, bool timed) {
    const auto found = std::ranges::find(benchmarks_, key, &Entry::first);
    if (found != benchmarks_.end()) benchmarks_.splice(benchmarks_.begin(), benchmarks_, found);
    while (true) {
      try {
        if (benchmarks_.empty() || benchmarks_.front().first != key) {
          benchmarks_.emplace_front(
              key, std::make_unique<Benchmark>(
                       *tasks_, parse_(key["name"], key["definition"].get<std::string>()),
                       key["point"].get<Point>(), key["shift"].get<i64>()));
        }
        if (timed) benchmarks_.front().second->prepare_rotation();
        break;
      } catch (const WorkError&) {
        if (benchmarks_.empty() || benchmarks_.back().first == key) throw;
        benchmarks_.pop_back();  // The device may be out of memory, so drop the oldest and retry.
      }
    }
    drop_the_oldest();
  }

  void drop_the_oldest() {
    constexpr i64 kSmallBytes = 2 << 20;
    size_t small = 0;
    size_t large = 0;
    benchmarks_.remove_if([&](const Entry& entry) {
      return ++(entry.second->bytes() <= kSmallBytes ? small : large) > MeasureClient::kBenchmarks;
    });
  }

  Message measure(const Message& request) try {
    Benchmark& benchmark = *benchmarks_.front().second;
    std::list<Loaded> binaries;
    std::list<Launcher> launchers;
    std::vector<const Launcher*> all;
    for (const Message& kernels : request["kernels"]) {
      const auto plan = Json::parse(kernels["plan"].get<std::string>()).get<Plan>();
      Launcher& launcher = launchers.emplace_back(benchmark.workload().signature, plan);
      launcher.bind(*device_, binaries.emplace_back(*device_, plan, kernels["binaries"]));
      if (const std::string problem = benchmark.check(launcher); !problem.empty())
        return {{"status", TrialStatus::Wrong}, {"message", problem}};
      all.push_back(&launcher);
    }
    const int replays = request["replays"];
    const double hopeless_us = request["hopeless_us"];
    std::vector<double> times;
    std::vector<double> parts;
    if (replays > 0) times = benchmark.time(all, replays, hopeless_us);
    // One slow part may hide a fast one.
    if (!request["parts"].empty() && times.at(0) / kFarPastHopeless < hopeless_us)
      parts = time_parts(launchers.front().plan(), binaries.front(), request["parts"], replays);
    return {{"times", times}, {"parts", parts}};
  } catch (const OutOfMemory& error) {
    return {{"status", TrialStatus::Aborted}, {"message", error.what()}};
  }

  std::vector<double> time_parts(const Plan& whole, Binary& binary,
                                 const std::vector<size_t>& lengths, int replays) {
    Benchmark& benchmark = *benchmarks_.front().second;
    std::list<Launcher> launchers;
    std::vector<const Launcher*> all;
    std::span<const Launch> rest = whole.launches;
    for (const size_t length : lengths) {
      Plan part = whole;
      part.launches.assign(rest.begin(), rest.first(length).end());
      rest = rest.subspan(length);
      launchers.emplace_back(benchmark.workload().signature, part).bind(*device_, binary);
      all.push_back(&launchers.back());
    }
    return benchmark.time_parts(all, replays);
  }

  using Entry = std::pair<Message, std::unique_ptr<Benchmark>>;

  DefinitionReader parse_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<TaskRunner> tasks_;
  std::list<Entry> benchmarks_;
};

}  // namespace

void serve_measurements(const DefinitionReader& parse) {
  MeasureServer server(parse);
  serve([&](const Message& request) { return server.answer(request); });
}

}  // namespace redtune
