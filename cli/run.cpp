#include <fmt/ranges.h>

#include <filesystem>

#include "cli/common.h"
#include "cli/selection.h"
#include "device/compilers.h"
#include "frontend/npy.h"
#include "ir/file.h"
#include "measure/bench.h"
#include "runtime/library.h"
#include "search/builder.h"

namespace redtune {
namespace {

namespace fs = std::filesystem;

Array read_input(const fs::path& folder, const Argument& input) {
  const fs::path path = folder / (input.name + ".npy");
  const std::string bytes = read_file(path);
  try {
    Array array = decode_npy(bytes);
    if (array.type != npy_type(input.type) &&
        (!is_narrow(input.type) || array.type != DType::F32)) {
      throw InputError("it holds {}, and the input is {}, which travels as {}", name_of(array.type),
                       name_of(input.type), name_of(npy_type(input.type)));
    }
    return array;
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

/// Learns a dim from an extent that is `a * dim + b` once the known dims are put in.
bool learn_dim(const Expr& extent, i64 actual, std::map<size_t, i64>& known) {
  const Expr rest = substitute(extent, [&](const Atom& atom) -> std::optional<Expr> {
    return atom.kind == Atom::Kind::Dim && known.contains(atom.id)
               ? std::optional<Expr>(known[atom.id])
               : std::nullopt;
  });
  if (rest.terms().size() != 1 || rest.terms()[0].factors.size() != 1 ||
      rest.terms()[0].factors[0].kind != Atom::Kind::Dim)
    return false;
  known[rest.terms()[0].factors[0].id] =
      std::max<i64>(0, floor_div(actual - rest.constant_term(), rest.terms()[0].coefficient));
  return true;
}

Point infer_dims(const Request& request, const Signature& signature,
                 const std::vector<Array>& inputs) {
  std::map<size_t, i64> known = given_dims(request, signature);
  for (bool learned = true; std::exchange(learned, false);) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Shape& shape = signature.arguments[i].shape;
      for (size_t axis = 0; axis < std::min(shape.size(), inputs[i].shape.size()); ++axis)
        learned |= learn_dim(shape[axis], inputs[i].shape[axis], known);
    }
  }
  Point point;
  for (const Dim& dim : signature.dims) {
    if (!known.contains(point.size()))
      throw InputError("the inputs' shapes do not tell the dim {0}; give --dim {0}=VALUE",
                       dim.name);
    point.push_back(known[point.size()]);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Argument& input = signature.arguments[i];
    if (inputs[i].shape == evaluate(input.shape, point)) continue;
    throw InputError("{}.npy has the shape [{}], and the input is {}{}", input.name,
                     fmt::join(inputs[i].shape, ", "), signature.describe(input.type, input.shape),
                     point.empty() ? "" : " with " + signature.describe(point));
  }
  return point;
}

/// The stored cubin where there is one and it can run; otherwise freshly compiled code.
std::pair<Plan, std::string> kernels_for(const Request& request, const Workload& workload,
                                         const std::optional<Table>& table, const Device& device,
                                         const Point& point) {
  const Selection selection = select_schedule(request, workload, device.target(), table, point);
  if (table && device.backend() == Backend::Gpu) {
    tables_that_run_on({*table}, device.target());
    return {selection.entry->plan, table->cubins.at(selection.entry->cubin)};
  }
  const Generated code = generate(
      Space(workload, device.target(), selection.domain).build(exactly(selection.config)).schedule);
  return {code.plan, compile(device.backend(), code.source(platform_of(device.backend())),
                             device.target().arch)};
}

}  // namespace

void run_command(const Request& request) {
  const std::vector<Workload> workloads = selected_workloads(request);
  if (workloads.size() > 1)
    throw InputError("{} workloads are selected, and run takes one; pick it with --only '^NAME$'",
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
  Workspace workspace(*device);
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
