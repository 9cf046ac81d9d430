#include "tests/support/rig.h"

#include "device/compilers.h"
#include "measure/timing/benchmark.h"
#include "search/recompile.h"

namespace redtune::test {
namespace {

/// Doubles and 64-bit integers convert to and from every real type.
DType carrier(DType type) { return is_exact(type) ? DType::I64 : DType::F64; }

std::string to_bytes(DType type, const std::vector<double>& values, i64 count) {
  std::string bytes(count * sizeof(double), '\0');
  for (i64 i = 0; i < count; ++i) {
    const double x = values.at(values.size() == 1 ? 0 : i);
    reference::write_element(type, bytes.data(), i,
                             {x, 0, is_exact(type) ? static_cast<i64>(x) : 0});
  }
  return bytes;
}

std::vector<double> from_bytes(DType type, const std::string& bytes) {
  std::vector<double> values(bytes.size() / sizeof(double));
  for (i64 i = 0; i < std::ssize(values); ++i) {
    const reference::Number element = reference::read_element(type, bytes.data(), i);
    values[i] = is_exact(type) ? static_cast<double>(element.whole) : element.re;
  }
  return values;
}

}  // namespace

Rig::Rig(Backend backend, u64 seed)
    : device_(backend == Backend::Gpu ? open_gpu(0) : open_cpu(target(), seed)),
      tasks_(*device_, compile_reference(*device_)) {}

std::string Rig::source_of(const Generated& code) const {
  return code.source(platform_of(device_->backend()));
}

std::string Rig::compile(const std::string& source) const {
  return redtune::compile(device_->backend(), source, device_->target().arch);
}

Generated Rig::build(const Workload& workload, const Config& config) const {
  Space space(workload, device_->target(), Domain::tuned(workload.signature));
  return generate(space.build(exactly(config)).schedule);
}

std::string Rig::check(const Workload& workload, const Plan& plan, const std::string& binary,
                       const Point& point, i64 shift) {
  using enum reference::Data;
  try {
    const std::unique_ptr<Binary> loaded = device_->load(binary);
    Launcher launcher(workload.signature, plan);
    launcher.bind(*device_, *loaded);
    return Benchmark(tasks_, workload, point, shift, {Integers, Level, Normal, Special})
        .check(launcher);
  } catch (const WorkError& error) {
    return error.what();
  }
}

std::string Rig::check(const Workload& workload, const Config& config, const Point& point) {
  const Generated code = build(workload, config);
  return check(workload, code.plan, compile(source_of(code)), point);
}

Table Rig::table(const Workload& workload, std::vector<Entry> entries) const {
  entries.push_back({Domain::any(workload.signature), {}});
  CompilePool compilers(redtune_program(), device_->backend());
  return compile_table({workload.name,
                        workload.definition,
                        workload.signature,
                        device_->target(),
                        kSearchSpaceVersion,
                        {},
                        std::move(entries)},
                       compilers);
}

Tensors Rig::run(const Workload& workload, const Tensors& inputs, const Config& config) {
  const Signature& signature = workload.signature;
  const Generated code = build(workload, config);
  const std::unique_ptr<Binary> binary = device_->load(compile(source_of(code)));
  Launcher launcher(signature, code.plan);
  launcher.bind(*device_, *binary);

  const Point point = signature.middle();
  Arguments arguments(*device_, signature, point);
  for (size_t i = 0; i < signature.input_count(); ++i) {
    const Argument& input = signature.arguments[i];
    arguments.write(i, carrier(input.type),
                    to_bytes(carrier(input.type), inputs.at(input.name),
                             element_count(evaluate(input.shape, point))));
  }
  arguments.poison_outputs(0x5A);
  CheckedWorkspace workspace(*device_);
  workspace.prepare(launcher.workspace_bytes(point.data()));
  launcher.launch(workspace.call(point, arguments));

  Tensors outputs;
  for (size_t i = signature.input_count(); i < signature.arguments.size(); ++i) {
    const DType type = carrier(signature.arguments[i].type);
    outputs[signature.arguments[i].name] = from_bytes(type, arguments.read(i, type));
  }
  return outputs;
}

void OnEachBackend::SetUp() {
  if (on_gpu() && gpu_count() == 0) GTEST_SKIP() << "there is no GPU";
  rig_ = std::make_unique<Rig>(GetParam());
}

void NeedsGpu::SetUp() {
  if (gpu_count() == 0) GTEST_SKIP() << "there is no GPU";
  rig_ = std::make_unique<Rig>(Backend::Gpu);
}

}  // namespace redtune::test
