#include "measure/timing/measure_client.h"

#include <thread>

#include "ir/stored/json.h"
#include "measure/reference/task_runner.h"

namespace redtune {
namespace {

constexpr std::chrono::minutes kSetUpTimeout(10);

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
    if (!reply.value("shared", false) || !patience_.allows_another(repeats, Patience::Clock::now()))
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
                     {"hopeless_us", experiment.hopeless_us},
                     {"parts", experiment.parts}};
  for (const CompiledPlan& kernels : experiment.kernels) {
    Message binaries = Message::array();
    for (const std::string& binary : kernels.binaries) binaries.push_back(as_binary(binary));
    request["kernels"].push_back({{"plan", Json(kernels.plan).dump()}, {"binaries", binaries}});
  }

  const std::scoped_lock lock(mutex_);
  set_up(workload, experiment.point, experiment.shift, experiment.replays > 0);
  try {
    const Message reply = call_patiently(request, settings_.timeout * experiment.kernels.size());
    if (reply.contains("status")) return {reply["status"], reply["message"]};
    return {TrialStatus::Ok, "", reply["times"], reply["parts"]};
  } catch (const WorkerLost& lost) {
    return {lost.timed_out() ? TrialStatus::Timeout : TrialStatus::Fault, lost.what()};
  } catch (const WorkError& error) {
    worker_.stop();  // Most faults leave a CUDA context unusable.
    return {TrialStatus::Fault, error.what()};
  }
}

}  // namespace redtune
