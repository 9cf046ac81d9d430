#include <filesystem>

#include "cli/common.h"
#include "cli/selection.h"
#include "device/compilers.h"
#include "frontend/npy.h"
#include "measure/timing/benchmark.h"
#include "runtime/dim_solver.h"
#include "runtime/library.h"
#include "search/builder.h"
#include "support/file.h"
#include "support/json_fields.h"

namespace redtune {
namespace {

namespace fs = std::filesystem;

Array read_input(const fs::path& folder, const Argument& input) {
  const fs::path path = folder / (input.name + ".npy");
  const std::string bytes = read_file(path);
  return read_at(path.string(), [&] {
    Array array = decode_npy(bytes);
    if (array.type != npy_type(input.type) &&
        (!is_narrow(input.type) || array.type != DType::F32)) {
      throw InputError("it holds {}, and the input is {}, which travels as {}", name_of(array.type),
                       name_of(input.type), name_of(npy_type(input.type)));
    }
    return array;
  });
}

Point infer_dims(const Request& request, const Signature& signature,
                 const std::vector<Array>& inputs) {
  Point point(signature.dims.size(), DimSolver::kUnknown);
  for (const auto& [number, value] : given_dims(request, signature)) point[number] = value;
  std::vector<Layout> layouts;
  for (const Array& input : inputs) layouts.push_back({input.shape});
  try {
    DimSolver(signature).solve(layouts, point);
  } catch (const InputError& error) {
    const bool open = std::ranges::count(point, DimSolver::kUnknown) > 0;
    throw InputError("{}: {}{}", request.inputs, error.what(), open ? " with --dim" : "");
  }
  return point;
}

/// The stored cubin where there is one and it can run; otherwise freshly compiled code.
std::pair<Plan, std::string> kernels_for(const Request& request, const Workload& workload,
                                         const std::optional<Table>& table, Device& device,
                                         const Point& point) {
  if (table && device.backend() == Backend::Gpu) {
    tables_that_run_on({*table}, device.target());
    // The choice, and whether a prescribed order can be kept, also depend on the GPU's SMs.
    const Entry& entry = table->entries[Operation(*table, &device).select(point.data())];
    return {entry.plan, table->cubins.at(entry.cubin)};
  }
  const Selection selection = select_schedule(request, workload, device.target(), table, point);
  const Generated code = generate(
      Space(workload, device.target(), selection.domain).build(exactly(selection.config)).schedule);
  return {code.plan, compile(device.backend(), code.source(platform_of(device.backend())),
                             device.target().arch)};
}

}  // namespace

void run_command(const Request& request) {
  const std::vector<Workload> workloads = selected_workloads(request);
  if (workloads.size() > 1)
    throw InputError(
        "{} workloads are selected, and run takes one; pick it with --only '^NAME$', or a family's "
        "member with --only 'NAME[...]'",
        workloads.size());
  const Workload& workload = workloads.front();
  const Signature& signature = workload.signature;
  std::vector<Array> inputs;
  for (size_t i = 0; i < signature.input_count(); ++i)
    inputs.push_back(read_input(request.inputs, signature.arguments[i]));
  const Point point = infer_dims(request, signature, inputs);

  const std::optional<Table> table = stored_table(request, workload);
  const std::unique_ptr<Device> device =
      open_device(request, [&] { return table ? table->target : assumed_target(request); });
  const auto [plan, code] = kernels_for(request, workload, table, *device, point);
  const std::unique_ptr<Binary> binary = device->load(code);
  Launcher launcher(signature, plan);
  launcher.bind(*device, *binary);

  Arguments arguments(*device, signature, point);
  for (size_t i = 0; i < inputs.size(); ++i) arguments.write(i, inputs[i].type, inputs[i].bytes);
  arguments.poison_outputs(0xFF);
  CheckedWorkspace workspace(*device);
  workspace.prepare(launcher.workspace_bytes(point.data()));
  launcher.launch(workspace.call(point, arguments));
  if (!workspace.was_left_clean())
    throw InternalError("a counter in the workspace was left non-zero");

  make_folder(request.output);
  for (size_t i = inputs.size(); i < signature.arguments.size(); ++i) {
    const Argument& output = signature.arguments[i];
    const DType type = npy_type(output.type);
    write_file(fs::path(request.output) / (output.name + ".npy"),
               encode_npy({type, evaluate(output.shape, point), arguments.read(i, type)}));
  }
}

}  // namespace redtune
