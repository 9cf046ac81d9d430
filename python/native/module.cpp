// redtune._core: what the package's Python code needs from C++. _core.pyi has the types.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "database/bundle.h"
#include "frontend/job.h"
#include "python/native/bound_op.h"
#include "python/native/members.h"
#include "python/native/shelf.h"
#include "python/native/type_error.h"
#include "runtime/library.h"

namespace redtune {
namespace {

/// A file's workloads, on a GPU or on the CPU back end.
class Source {
 public:
  static Source on_gpu(const std::vector<Table>& tables, int device) {
    // The collector knows nothing of launches in flight, or of graphs.
    return {tables, std::make_shared<Library>(tables, open_gpu(device, CodeLifetime::Process)),
            device, ""};
  }
  /// `program` is the redtune executable.
  static Source on_cpu(const std::vector<Table>& tables, const std::string& target,
                       std::string program) {
    return {tables, std::make_shared<Library>(tables, target), kHost, std::move(program)};
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& operation : library_->operations()) all.push_back(operation->table().workload);
    return all;
  }
  const Library& library() const { return *library_; }

  BoundOp bind(const std::string& name) const {
    return {library_, library_->find(name), device_, program_};
  }

  /// Those workloads as they were opened, whatever has become of the file.
  nb::bytes bundle(const std::vector<std::string>& names) const {
    std::vector<Table> tables;
    for (const std::string& name : names)
      tables.emplace_back(library_->find(name).table()).cubins = cubins_.at(name);
    const std::string bytes = encode_bundle(tables);
    return nb::bytes(bytes.data(), bytes.size());
  }

 private:
  Source(const std::vector<Table>& tables, std::shared_ptr<Library> library, int device,
         std::string program)
      : library_(std::move(library)), device_(device), program_(std::move(program)) {
    for (const Table& table : tables) {
      if (table.target.name == library_->tuned_for().name) cubins_[table.workload] = table.cubins;
    }
  }

  std::shared_ptr<Library> library_;
  int device_;
  std::string program_;
  /// By workload. A Library drops them once they are loaded.
  std::map<std::string, decltype(Table::cubins)> cubins_;
};

/// The content of a database or bundle.
struct Tables {
  std::vector<Table> all;
};

/// In Python's syntax, over a list `d` of the dims. No name of the user's is in it.
std::string formula(const Expr& e) {
  return to_string(e, [](const Atom& atom) {
    return atom.kind == Atom::Kind::Dim ? std::optional(fmt::format("d[{}]", atom.id))
                                        : std::nullopt;
  });
}

auto dims_of(const BoundOp& op) {
  std::vector<std::tuple<std::string, i64, i64>> all;
  for (const Dim& dim : op.signature().dims)
    all.emplace_back(dim.name, dim.range.low, dim.range.high);
  return all;
}

auto arguments_of(const BoundOp& op) {
  using Formulas = std::vector<std::string>;
  std::vector<std::tuple<std::string, std::string, Formulas, Formulas, bool, bool, int>> all;
  for (const Argument& argument : op.signature().arguments) {
    Formulas shape;
    Formulas strides;
    for (const Expr& extent : argument.shape) shape.push_back(formula(extent));
    for (const Expr& stride : argument.strides) strides.push_back(formula(stride));
    all.emplace_back(argument.name, name_of(argument.type), shape, strides, argument.is_output,
                     argument.by_value, argument.in_place_of);
  }
  return all;
}

auto clues_of(const BoundOp& op) {
  std::vector<
      std::tuple<size_t, size_t, size_t, bool, std::string, std::string, std::vector<size_t>>>
      all;
  for (const DimSolver::Clue& clue : op.fitter().solver().clues())
    all.emplace_back(clue.dim, clue.input, clue.axis, clue.is_stride, formula(clue.rest),
                     formula(clue.factor), clue.needs);
  return all;
}

const i64* checked(const BoundOp& op, const Point& dims) {
  ensure(dims.size() == op.signature().dims.size(), "a dim is missing");
  return dims.data();
}

auto describe(const Framework& framework, nb::handle tensor, const std::string& name) {
  TensorView view;
  if (framework.is_torch(tensor)) {
    framework.view_torch(tensor, name, view);
  } else {
    framework.view_dlpack(tensor, name, false, nb::int_(kNoStream), view);
  }
  if (!view.type) wrong_type("{} holds a type that redtune lacks", name);
  const Layout layout = view.layout();
  return std::tuple(std::string(name_of(*view.type)),
                    Point(layout.shape.begin(), layout.shape.end()),
                    Point(layout.strides.begin(), layout.strides.end()),
                    reinterpret_cast<std::uintptr_t>(view.data), size_of(*view.type), view.device);
}

void define_sources(nb::module_& module) {
  using Path = const std::filesystem::path&;
  nb::class_<Tables>(module, "Tables")
      .def_static("read", [](Path path) { return Tables{read_tables(path)}; })
      .def_static("decode", [](const nb::bytes& bundle) {
        return Tables{decode_bundle({bundle.c_str(), bundle.size()})};
      });
  nb::class_<Source>(module, "Source")
      .def_static("on_gpu", [](const Tables& tables,
                               int device) { return Source::on_gpu(tables.all, device); })
      .def_static("on_cpu",
                  [](const Tables& tables, const std::string& target, Path program) {
                    return Source::on_cpu(tables.all, target, program);
                  })
      .def("bundle", &Source::bundle)
      .def("names", &Source::names)
      .def("target", [](const Source& source) { return source.library().tuned_for().name; })
      .def("is_exact_match", [](const Source& source) { return source.library().is_exact_match(); })
      .def("bind", &Source::bind);
}

/// The base of the package's Op, so that a call runs no Python code of ours.
class Caller {
 public:
  /// `frameworks` are by the type of a tensor.
  Caller(nb::tuple members, nb::object frameworks)
      : owners_(std::move(members)), frameworks_(std::move(frameworks)) {
    for (const nb::handle member : owners_) members_.push_back(&nb::cast<const BoundOp&>(member));
    ensure(!members_.empty(), "an op has no workload");
    require_alike(members_);
  }

  nb::object call(const nb::args& inputs, const nb::kwargs& options) const {
    return BoundOp::call(members_, frameworks_, inputs, options);
  }
  size_t choose(const nb::args& inputs, const nb::kwargs& options) const {
    return BoundOp::choose(members_, frameworks_, inputs, options);
  }

 private:
  nb::tuple owners_;
  nb::object frameworks_;
  std::vector<const BoundOp*> members_;
};

void define_ops(nb::module_& module) {
  nb::class_<Framework>(module, "Framework")
      .def(nb::init<nb::handle>())
      .def("describe", describe, nb::arg("tensor").none(), nb::arg("name"));
  nb::class_<Caller>(module, "Caller")
      .def(nb::init<nb::tuple, nb::object>())
      .def("_choose", &Caller::choose)
      .def("__call__", &Caller::call);
  nb::class_<BoundOp>(module, "BoundOp")
      .def("dims", dims_of)
      .def("arguments", arguments_of)
      .def("clues", clues_of)
      .def("folding_dim", [](const BoundOp& op, size_t i) { return op.fitter().folding_dim(i); })
      .def("config",
           [](const BoundOp& op, const Point& dims) {
             return op.operation().describe(op.operation().select(checked(op, dims)));
           })
      .def(
          "workspace_bytes",
          [](const BoundOp& op, const std::optional<Point>& dims) {
            return op.operation().workspace_bytes(dims ? checked(op, *dims) : nullptr);
          },
          nb::arg("dims").none());
}

/// The type and shape of each output of a workload in JSON, at one value of its dims.
auto outputs_of(const std::string& workload, const Point& dims) {
  const Signature signature = parse_workload("region", workload).signature;
  ensure(dims.size() == signature.dims.size(), "a dim is missing");
  if (const Requirement* broken = signature.broken_at(dims))
    throw InputError("{}", broken->otherwise);
  std::vector<std::tuple<std::string, Point>> all;
  for (const Argument& output : std::span(signature.arguments).subspan(signature.input_count()))
    all.emplace_back(name_of(output.type), evaluate(output.shape, dims));
  return all;
}

using Times = std::optional<std::tuple<double, double>>;
/// Whether it was measured on this model of GPU, its dims' ranges, and its time beside Inductor's.
using Holding = std::tuple<bool, std::vector<std::tuple<i64, i64>>, Times>;

std::optional<Holding> holding(const Shelf& shelf, const std::string& name,
                               const std::string& workload) {
  const Table* table = shelf.find(name, workload);
  if (table == nullptr) return std::nullopt;
  std::vector<std::tuple<i64, i64>> ranges;
  for (const Dim& dim : table->signature.dims) ranges.emplace_back(dim.range.low, dim.range.high);
  const std::optional<ContestTimes>& contest = table->contest;
  return Holding{shelf.is_measured_here(*table), ranges,
                 contest ? Times({contest->own_us, contest->rival_us}) : std::nullopt};
}

void define_graph_ops(nb::module_& module) {
  module.def("outputs_of", outputs_of);
  nb::class_<GraphGpu>(module, "GraphGpu").def(nb::init<int>());
  nb::class_<GraphOp>(module, "GraphOp").def("__call__", &GraphOp::call);
  nb::class_<Shelf>(module, "Shelf")
      .def(nb::init<std::filesystem::path, std::shared_ptr<GraphGpu>, const std::string&>(),
           nb::arg("path"), nb::arg("gpu").none(), nb::arg("cpu_target"))
      .def("find", holding)
      .def("load", &Shelf::load)
      .def("store", [](Shelf& shelf, const std::string& name, double own_us, double rival_us) {
        shelf.store(name, {own_us, rival_us});
      });
}

}  // namespace
}  // namespace redtune

NB_MODULE(_core, module) {  // NOLINT
  namespace nb = nanobind;
  // Tables and frameworks rightly live until the interpreter ends.
  nb::set_leak_warnings(false);
  const nb::exception<redtune::WorkError> work(module, "WorkError", PyExc_RuntimeError);
  const nb::exception<redtune::InputError> input(module, "InputError", PyExc_ValueError);
  module.attr("LayoutWarning") = redtune::layout_warning();
  module.def("gpu_count", redtune::gpu_count);
  redtune::define_ops(module);
  redtune::define_sources(module);
  redtune::define_graph_ops(module);
}
