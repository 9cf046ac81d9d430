#include "measure/timing/benchmark.h"

#include <algorithm>
#include <utility>

namespace redtune {

void CheckedWorkspace::prepare(size_t bytes) {
  if (bytes > bytes_) {
    memory_ = device_.allocate(static_cast<i64>(bytes), 0);
    bytes_ = bytes;
    device_.fill(memory_.get(), 0, kCounterBytes);
  }
  if (bytes > 0)
    device_.fill(memory_.get() + kCounterBytes, 0xFF, static_cast<i64>(bytes) - kCounterBytes);
}

Call CheckedWorkspace::call(const Point& point, const Arguments& arguments) const {
  return {point.data(), arguments.pointers(), memory_.get(), bytes_, device_.stream()};
}

bool CheckedWorkspace::was_left_clean() {
  if (bytes_ == 0) return true;
  std::string counters(kCounterBytes, '\0');
  device_.copy(counters.data(), memory_.get(), kCounterBytes);
  device_.synchronize();
  const bool clean = counters.find_first_not_of('\0') == std::string::npos;
  if (!clean) device_.fill(memory_.get(), 0, kCounterBytes);
  return clean;
}

Benchmark::Benchmark(TaskRunner& tasks, Workload workload, Point point, i64 shift,
                     const std::vector<reference::Data>& patterns)
    : tasks_(tasks),
      device_(tasks.device()),
      watch_([&tasks](double watch_us) { return tasks.is_shared(watch_us); }),
      workload_(std::move(workload)),
      point_(std::move(point)),
      shift_(shift),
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

std::string Benchmark::check(const Launcher& launcher) {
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

i64 Benchmark::copies() const {
  constexpr i64 kRotationBytes = 512 << 20;
  const Signature& signature = workload_.signature;
  const i64 bytes =
      std::max({signature.input_bytes_at(point_), signature.bytes_at(point_) / 4, i64{1}});
  return device_.backend() == Backend::Cpu ? 1 : std::clamp<i64>(kRotationBytes / bytes, 4, 64);
}

void Benchmark::prepare_rotation() {
  if (!rotation_.empty()) return;
  std::deque<Arguments> rotation;
  // A top-k's time depends on its data, and one sample would favour the schedules that it suits.
  const bool selects = std::ranges::any_of(
      workload_.program.nodes.reachable(workload_.program.outputs),
      [&](NodeId id) { return workload_.program.nodes[id].kind == Node::Kind::Top; });
  for (i64 i = copies(); i > 0; --i) {
    Arguments& copy = rotation.emplace_back(device_, workload_.signature, point_, shift_);
    if (selects)
      copy.generate(tasks_, reference::Data::Normal, i);
    else
      copy.copy_inputs_from(cases_.back().inputs());
  }
  rotation_.swap(rotation);
}

Benchmark::Launches Benchmark::on_copies(const std::vector<const Launcher*>& launchers) {
  Launches launches;
  for (const Launcher* launcher : launchers) {
    launches.emplace_back(
        [this, launcher](size_t i) { launcher->launch(workspace_.call(point_, rotation_[i])); });
  }
  return launches;
}

std::vector<double> Benchmark::time(const std::vector<const Launcher*>& launchers, int replays,
                                    double hopeless_us) {
  prepare_rotation();
  for (Arguments& copy : rotation_) copy.copy_inputs_from(cases_.back().inputs(), true);
  for (const Launcher* launcher : launchers)
    workspace_.prepare(launcher->workspace_bytes(point_.data()));
  const Launches launches = on_copies(launchers);
  // A whole rotation of a very poor kernel could take seconds, so one launch is timed first.
  constexpr double kFarBeyond = 4;
  constexpr double kOverheadUs = 30;
  constexpr double kLongEnoughUs = 5'000;  // Beside it, what L2 held before counts for nothing.
  if (launches.size() == 1) {
    const Device::Replay once = device_.record([&] { launches[0](0); });
    const double limit = std::min(kFarBeyond * hopeless_us + kOverheadUs, kLongEnoughUs);
    // A graph's first replay includes its upload.
    if (const double time = once() > limit ? once() : 0; time > limit) {
      check_unshared(time, watch_);
      return {time};
    }
  }
  return time_rotation(launches, {replays, hopeless_us});
}

std::vector<double> Benchmark::time_parts(const std::vector<const Launcher*>& parts, int replays) {
  // These times only guide the search, so they are not taken again if they scatter.
  constexpr double kAny = std::numeric_limits<float>::max();
  return time_rotation(on_copies(parts), {replays, kAny, kAny});
}

double Benchmark::floor_us() {
  using Line = reference::Line;
  constexpr int kReplays = 3;
  constexpr i64 kLineBytes = sizeof(Line);
  constexpr i64 kLinesApart = 32;
  const i64 read = workload_.signature.input_bytes_at(point_);
  const i64 reads = ceil_div(read, kLineBytes);
  const i64 writes = (workload_.signature.bytes_at(point_) - read) / kLineBytes;
  const i64 first_write = round_up(reads, kLinesApart);
  const i64 lines = first_write + round_up(writes + 1, kLinesApart);
  const i64 bytes = lines * kLineBytes * copies();
  const std::shared_ptr<char> memory = device_.allocate(bytes, 0);
  device_.fill(memory.get(), 1, bytes);

  Launches launches;
  for (const int unroll : {1, 2, reference::StreamTask::kMostUnroll}) {
    launches.emplace_back([&, unroll](size_t i) {
      Line* const from = reinterpret_cast<Line*>(memory.get()) + i * lines;
      const reference::StreamTask task{from, from + first_write, reads, writes, unroll};
      tasks_.run(task, task.threads());
    });
  }
  return std::ranges::min(time_rotation(launches, {kReplays, std::numeric_limits<double>::max()}));
}

std::vector<double> Benchmark::time_rotation(const Launches& launches, Sampling sampling) {
  const size_t count = copies();
  std::vector<std::function<double()>> timers;
  for (const auto& launch : launches) {
    const Device::Replay graph = device_.record([&launch, count] {
      for (size_t i = 0; i < count; ++i) launch(i);
    });
    timers.emplace_back([this, graph] {
      tasks_.evict_l2();
      return graph();
    });
  }
  // The host's clock is never steady.
  if (device_.backend() == Backend::Cpu) sampling.most_spread = std::numeric_limits<float>::max();
  sampling.hopeless_us *= static_cast<double>(count);
  std::vector<double> times = sample_times(timers, sampling, watch_);
  for (double& time : times) time /= static_cast<double>(count);
  return times;
}

}  // namespace redtune
