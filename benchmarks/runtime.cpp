// What the runtime costs an application: lookups, launches, and what overlapping them gains.
#include <benchmark/benchmark.h>
#include <redtune/redtune.h>

#include <algorithm>
#include <chrono>

#include "database/bundle.h"
#include "device/compilers.h"
#include "device/driver.h"
#include "frontend/job.h"
#include "measure/arguments.h"
#include "search/builder.h"
#include "search/strategy/strategy.h"
#include "support/file.h"
#include "support/hash.h"

namespace redtune {
namespace {

void check(int status) {
  if (status != REDTUNE_OK) throw WorkError("{}", redtune_last_error());
}

/// A table as an application has it: written to a bundle, and opened through the C interface.
class Opened {
 public:
  Opened(const Table& table, bool to_launch) {
    const TemporaryFolder folder;
    const std::string path = folder / "table.bundle";
    write_file(path, encode_bundle({table}));
    redtune_table* opened = nullptr;
    check(to_launch ? redtune_open(path.c_str(), 0, &opened)
                    : redtune_open_target(path.c_str(), nullptr, &opened));
    table_.reset(opened, redtune_close);
    check(redtune_find(opened, table.workload.c_str(), &op_));
  }
  const redtune_op* op() const { return op_; }

 private:
  std::shared_ptr<redtune_table> table_;
  const redtune_op* op_ = nullptr;
};

/// The arguments are the buckets along each of two dims. Every lookup is of another random shape.
void lookup(benchmark::State& state) {
  constexpr i64 kWidth = 100;
  constexpr size_t kShapes = 1 << 14;
  const Point counts = {state.range(0), state.range(1)};
  const Workload workload = parse_workload(
      "sum",
      fmt::format(R"({{"dims": {{"M": [1, {}], "N": [1, {}]}}, "inputs": {{"x": "f32[M, N]"}},)"
                  R"x("program": ["y = sum(x, axis=1)"], "outputs": ["y"]}})x",
                  counts[0] * kWidth, counts[1] * kWidth));
  Table table{workload.name, workload.definition, workload.signature, find_target("h100")};
  const auto bucket = [](i64 number) { return Range{number * kWidth + 1, (number + 1) * kWidth}; };
  for (i64 i = 0; i < counts[0] * counts[1]; ++i)
    table.entries.push_back(
        {{{bucket(i / counts[1]), bucket(i % counts[1])}, {1, 1}, false, {}}, {}});
  table.entries.push_back({Domain::any(workload.signature), {}});
  table.cubins[""] = "";
  const Opened opened(table, false);

  Random random(1);
  std::vector<std::array<i64, 2>> shapes(kShapes);
  for (std::array<i64, 2>& shape : shapes) {
    for (const size_t d : {0, 1})
      shape.at(d) = 1 + static_cast<i64>(pick(random, counts[d] * kWidth));
  }
  size_t next = 0;
  for ([[maybe_unused]] const auto each : state) {
    const char* entry = nullptr;
    benchmark::DoNotOptimize(redtune_config(opened.op(), shapes[next++ % kShapes].data(), &entry));
  }
}
BENCHMARK(lookup)->Args({1000, 1})->Args({40, 25});

/// An RMSNorm over `rows` rows, on the schedule that the model predicts.
struct Norm {
  explicit Norm(i64 rows) : point{rows}, arguments(*gpu, workload.signature, point) {
    device().fill(arguments.pointers()[0], 0x3F, rows * 4096 * 2);
    device().fill(arguments.pointers()[1], 0x3F, i64{4096} * 2);
  }

  Device& device() const { return *gpu; }

  Table make_table() const {
    Table made{workload.name, workload.definition, workload.signature, gpu->target()};
    for (Domain domain : {Domain::tuned(workload.signature), Domain::any(workload.signature)}) {
      domain.typical = point;
      Space space(workload, made.target, domain);
      const Candidate candidate = space.build(exactly(first_pick(space, Model::shipped())));
      const Generated code = generate(candidate.schedule);
      const std::string cubin = compile_cubin(code.source(Platform::Gpu), made.target.arch);
      made.entries.push_back(
          {domain, candidate.config, Basis::Predicted, {}, code.plan, stable_hash(cubin)});
      made.cubins[stable_hash(cubin)] = cubin;
    }
    return made;
  }

  std::unique_ptr<Device> gpu = open_gpu(0);
  Workload workload = parse_workload("rmsnorm", R"x({"dims": {"M": [1, 4096]},
      "inputs": {"x": "bf16[M, 4096]", "w": "bf16[4096]"}, "outputs": ["y"],
      "program": ["y = bf16(x * rsqrt(mean(x * x, axis=-1, keepdims=True) + 1e-6) * w)"]})x");
  Point point;
  Arguments arguments;
  Table table = make_table();
  Opened opened{table, true};
};

bool lacks_a_gpu(benchmark::State& state) {
  if (gpu_count() == 0) state.SkipWithError("there is no GPU");
  return gpu_count() == 0;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Host time of redtune_launch, and of cuLaunchKernelEx with everything prepared, in turns.
void launch(benchmark::State& state) {
  if (lacks_a_gpu(state)) return;
  const Norm norm(37);
  const Entry& entry = norm.table.entries[0];
  const Launch& only = entry.plan.launches.at(0);
  ensure(entry.plan.launches.size() == 1 && only.cluster == 1, "the plan is not one plain launch");
  const std::unique_ptr<Binary> binary = norm.device().load(norm.table.cubins.at(entry.cubin));
  auto* const kernel = static_cast<CUfunction>(binary->kernel(only));
  const auto at = [&](const Expr& e) { return static_cast<unsigned>(evaluate(e, norm.point)); };
  const CUlaunchConfig config{at(only.grid_x),
                              at(only.grid_y),
                              1,
                              static_cast<unsigned>(only.threads),
                              1,
                              1,
                              at(only.shared_bytes),
                              static_cast<CUstream>(norm.device().stream()),
                              nullptr,
                              0};
  std::vector<i64> words;
  for (size_t i = 0; i < 3; ++i)
    words.push_back(reinterpret_cast<i64>(norm.arguments.pointers()[i]));
  words.push_back(0);
  for (const Expr& scalar : entry.plan.scalars) words.push_back(evaluate(scalar, norm.point));
  std::vector<void*> parameters;
  for (i64& word : words) parameters.push_back(&word);

  const auto nanoseconds = [&](const auto& call) {
    constexpr int kCalls = 100;
    norm.device().synchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kCalls; ++i) call();
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
               .count() /
           kCalls;
  };
  const Driver& cuda = driver();
  std::vector<double> bare;
  std::vector<double> extra;
  for ([[maybe_unused]] const auto each : state) {
    bare.push_back(nanoseconds([&] {
      cuda.check(cuda.cuLaunchKernelEx(&config, kernel, parameters.data(), nullptr), "launching");
    }));
    extra.push_back(nanoseconds([&] {
                      check(redtune_launch(norm.opened.op(), norm.point.data(),
                                           norm.arguments.pointers(), nullptr, 0, config.hStream));
                    }) -
                    bare.back());
  }
  norm.device().synchronize();
  state.counters["bare_ns"] = median(bare);
  state.counters["extra_ns"] = median(extra);
}
BENCHMARK(launch)->Iterations(500);

/// GPU time of each call in a graph where every call reads the one before. The argument is rows.
void chain(benchmark::State& state) {
  constexpr int kCalls = 100;
  if (lacks_a_gpu(state)) return;
  const Norm norm(state.range(0));
  const auto graph = [&](unsigned flags) {
    return norm.device().record([&] {
      std::array<void*, 3> args{};
      std::copy_n(norm.arguments.pointers(), args.size(), args.begin());
      for (int i = 0; i < kCalls; ++i, std::swap(args[0], args[2]))
        check(redtune_launch_with_flags(norm.opened.op(), norm.point.data(), args.data(), nullptr,
                                        0, norm.device().stream(), flags));
    });
  };
  const std::array graphs = {graph(0), graph(REDTUNE_OVERLAP_PREVIOUS)};
  std::array<std::vector<double>, 2> times;
  for ([[maybe_unused]] const auto each : state) {
    for (const size_t i : {0, 1}) times.at(i).push_back(graphs.at(i)() / kCalls);
  }
  state.counters["plain_us"] = median(times[0]);
  state.counters["overlapped_us"] = median(times[1]);
}
BENCHMARK(chain)->Arg(1)->Arg(16)->Arg(256)->Iterations(51);

}  // namespace
}  // namespace redtune
