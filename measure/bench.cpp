#include "measure/bench.h"

#include <algorithm>
#include <utility>

namespace redtune {

void Workspace::prepare(size_t bytes) {
  if (bytes > bytes_) {
    memory_ = device_.allocate(static_cast<i64>(bytes), 0);
    bytes_ = bytes;
    device_.fill(memory_.get(), 0, kCounterBytes);
  }
  if (bytes > 0)
    device_.fill(memory_.get() + kCounterBytes, 0xFF, static_cast<i64>(bytes) - kCounterBytes);
}

Call Workspace::call(const Point& point, const Arguments& arguments) const {
  return {point.data(), arguments.pointers(), memory_.get(), bytes_, device_.stream()};
}

bool Workspace::was_left_clean() {
  if (bytes_ == 0) return true;
  std::string counters(kCounterBytes, '\0');
  device_.copy(counters.data(), memory_.get(), kCounterBytes);
  device_.synchronize();
  const bool clean = counters.find_first_not_of('\0') == std::string::npos;
  if (!clean) device_.fill(memory_.get(), 0, kCounterBytes);
  return clean;
}

Bench::Bench(TaskRunner& tasks, Workload workload, Point point, i64 shift,
             const std::vector<reference::Data>& patterns)
    : tasks_(tasks),
      device_(tasks.device()),
      workload_(std::move(workload)),
      point_(std::move(point)),
      workspace_(device_) {
  const Signature& signature = workload_.signature;
  const bool in_place = std::ranges::any_of(signature.arguments,
                                            [](const Argument& a) { return a.in_place_of >= 0; });
  for (const reference::Data pattern : patterns) {
    Case& next = cases_.emplace_back(Case{Arguments(device_, signature, point_, shift), {}, {}});
    next.arguments.generate(tasks, pattern, cases_.size());
    if (in_place)
      next.original.emplace(device_, signature, point_, shift).copy_inputs_from(next.arguments);
    next.expected = std::make_unique<Expected>(tasks, workload_, point_, next.inputs());
  }
  device_.synchronize();
}

std::string Bench::check(const Launcher& launcher) {
  // One poison might happen to be the right answer; two cannot both be.
  unsigned char poison = 0xFF;
  for (Case& each : cases_) {
    if (each.original) each.arguments.copy_inputs_from(*each.original, true);
    each.arguments.poison_outputs(std::exchange(poison, 0x5A));
    workspace_.prepare(launcher.workspace_bytes(point_.data()));
    launcher.launch(workspace_.call(point_, each.arguments));
    std::string problem = each.expected->mismatch(each.arguments);
    if (!workspace_.was_left_clean()) problem = "a counter in the workspace was left non-zero";
    if (!problem.empty()) return problem;
  }
  return "";
}

void Bench::prepare_rotation() {
  constexpr i64 kRotationBytes = 512 << 20;
  const Signature& signature = workload_.signature;
  if (!rotation_.empty()) return;

  Signature inputs = signature;
  inputs.arguments.resize(signature.input_count());
  const i64 bytes = std::max({inputs.bytes_at(point_), signature.bytes_at(point_) / 4, i64{1}});
  const i64 copies =
      device_.backend() == Backend::Cpu ? 1 : std::clamp<i64>(kRotationBytes / bytes, 4, 64);
  std::deque<Arguments> rotation;
  while (std::ssize(rotation) < copies)
    rotation.emplace_back(device_, signature, point_).copy_inputs_from(cases_.back().inputs());
  rotation_.swap(rotation);
}

std::vector<double> Bench::time(const std::vector<const Launcher*>& launchers, int replays,
                                double hopeless_us) {
  prepare_rotation();
  for (Arguments& copy : rotation_) copy.copy_inputs_from(cases_.back().inputs(), true);
  for (const Launcher* launcher : launchers)
    workspace_.prepare(launcher->workspace_bytes(point_.data()));
  std::vector<Device::Replay> graphs;
  for (const Launcher* launcher : launchers) {
    graphs.push_back(device_.record([this, launcher] {
      for (const Arguments& copy : rotation_) launcher->launch(workspace_.call(point_, copy));
    }));
  }
  const auto replay = [&](const Device::Replay& graph) {
    tasks_.evict_l2();
    return graph() / static_cast<double>(rotation_.size());
  };

  // A graph's first replay includes its upload, so it only serves to drop the hopeless.
  constexpr double kUploadUs = 3;
  std::vector<double> times;
  for (const Device::Replay& graph : graphs) times.push_back(replay(graph));
  if (std::ranges::min(times) > hopeless_us + kUploadUs) return times;

  std::vector<std::vector<double>> samples(graphs.size());
  for (int round = 0; round < replays; ++round) {
    for (size_t i = 0; i < graphs.size(); ++i) samples[i].push_back(replay(graphs[i]));
  }
  for (size_t i = 0; i < graphs.size(); ++i) {
    std::ranges::sort(samples[i]);
    times[i] = samples[i][(replays - 1) / 2];
  }
  return times;
}

}  // namespace redtune
