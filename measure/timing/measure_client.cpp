#include "measure/timing/measure_client.h"

#include <list>
#include <map>
#include <thread>

#include "ir/stored/json.h"
#include "measure/timing/benchmark.h"

namespace redtune {
namespace {

constexpr std::chrono::minutes kSetUpTimeout(10);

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

/// The worker's side: it holds the device, and the data of the shapes being timed.
class MeasureServer {
 public:
  using Parser = std::function<Workload(const std::string&, std::string_view)>;

  explicit MeasureServer(Parser parse) : parse_(std::move(parse)) {}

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
      return {{"status", "disturbed"},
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
    if (benchmarks_.size() > MeasureClient::kBenchmarks) benchmarks_.pop_back();
  }

  Message measure(const Message& request) {
    Benchmark& benchmark = *benchmarks_.front().second;
    std::list<Loaded> binaries;
    std::list<Launcher> launchers;
    std::vector<const Launcher*> all;
    for (const Message& kernels : request["kernels"]) {
      const auto plan = Json::parse(kernels["plan"].get<std::string>()).get<Plan>();
      Launcher& launcher = launchers.emplace_back(benchmark.workload().signature, plan);
      launcher.bind(*device_, binaries.emplace_back(*device_, plan, kernels["binaries"]));
      if (const std::string problem = benchmark.check(launcher); !problem.empty())
        return {{"status", "wrong"}, {"message", problem}};
      all.push_back(&launcher);
    }
    const int replays = request["replays"];
    return {{"times", replays > 0 ? benchmark.time(all, replays, request["hopeless_us"])
                                  : std::vector<double>()}};
  }

  using Entry = std::pair<Message, std::unique_ptr<Benchmark>>;

  Parser parse_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<TaskRunner> tasks_;
  std::list<Entry> benchmarks_;
};

}  // namespace

MeasureClient::MeasureClient(Settings settings, CompilePool& compilers)
    : settings_(std::move(settings)),
      patience_(settings_.patience),
      backend_(compilers.backend()),
      worker_(settings_.program, "measure") {
  open();
  if (backend_ != Backend::Gpu) return;
  for (const auto& [name, source] : reference_sources())
    reference_[name] = compilers.submit(source, target_.arch);
}

void MeasureClient::open() {
  const Message reply = worker_.call({{"open", settings_.device},
                                      {"backend", backend_},
                                      {"target", Json(settings_.cpu_target).dump()}},
                                     kSetUpTimeout);
  if (target_.name.empty()) target_ = Json::parse(reply["target"].get<std::string>()).get<Target>();
  has_reference_ = false;
}

void MeasureClient::await_reference() const {
  for (const auto& [name, compiling] : reference_) compiling.wait();
}

void MeasureClient::set_up(const Workload& workload, const Point& point, i64 shift, bool timed) {
  const Message benchmark = {{"name", workload.name},
                             {"definition", workload.definition},
                             {"point", point},
                             {"shift", shift}};

  if (!worker_.is_running()) open();
  if (!has_reference_) {
    Message cubins = Message::object();
    for (const auto& [name, compiling] : reference_) {
      const Compiled& task = compiling.get();
      if (!task.log.empty()) throw WorkError("cannot compile the reference: {}", task.log);
      cubins[name] = as_binary(task.binary);
    }
    worker_.call({{"reference", cubins}}, kSetUpTimeout);
    has_reference_ = true;
  }
  worker_.call({{"benchmark", benchmark}, {"timed", timed}}, kSetUpTimeout);
}

Message MeasureClient::call_patiently(const Message& request, std::chrono::milliseconds timeout) {
  constexpr std::chrono::milliseconds kPause(100);
  for (int repeats = 0;; ++repeats) {
    Message reply = worker_.call(request, timeout);
    if (!reply.value("shared", false) || (settings_.interrupt != nullptr && *settings_.interrupt) ||
        !patience_.allows_another(repeats, Patience::Clock::now()))
      return reply;
    std::this_thread::sleep_for(kPause);
  }
}

std::optional<double> MeasureClient::floor_us(const Workload& workload, const Point& point) {
  const std::scoped_lock lock(mutex_);
  set_up(workload, point, 0, false);
  const Message reply = call_patiently({{"floor", true}}, kSetUpTimeout);
  return reply.contains("floor") ? std::optional(reply["floor"].get<double>()) : std::nullopt;
}

Measurement MeasureClient::measure(const Workload& workload, const Experiment& experiment) {
  Message request = {{"kernels", Message::array()},
                     {"replays", experiment.replays},
                     {"hopeless_us", experiment.hopeless_us}};
  for (const CompiledPlan& kernels : experiment.kernels) {
    Message binaries = Message::array();
    for (const std::string& binary : kernels.binaries) binaries.push_back(as_binary(binary));
    request["kernels"].push_back({{"plan", Json(kernels.plan).dump()}, {"binaries", binaries}});
  }

  const std::scoped_lock lock(mutex_);
  set_up(workload, experiment.point, experiment.shift, experiment.replays > 0);
  try {
    const Message reply = call_patiently(request, settings_.timeout * experiment.kernels.size());
    return reply.contains("status") ? Measurement{reply["status"], reply["message"]}
                                    : Measurement{"ok", "", reply["times"]};
  } catch (const WorkerLost& lost) {
    return {lost.timed_out() ? "timeout" : "fault", lost.what()};
  } catch (const WorkError& error) {
    worker_.stop();  // Most faults leave a CUDA context unusable.
    return {"fault", error.what()};
  }
}

void serve_measurements(
    const std::function<Workload(const std::string&, std::string_view)>& parse) {
  MeasureServer server(parse);
  serve([&](const Message& request) { return server.answer(request); });
}

}  // namespace redtune
