#include "measure/batches.h"

#include <fmt/format.h>

#include <algorithm>

#include "measure/timing/benchmark.h"

namespace redtune {
namespace {

/// Whether a row's result may rightly depend on where in the batch it stands.
bool numbers_its_rows(const Program& program, const Expr& dim) {
  return std::ranges::any_of(program.nodes.reachable(program.outputs), [&](NodeId id) {
    return program.nodes[id].kind == Node::Kind::Arange && program.nodes[id].shape[0] == dim;
  });
}

class BatchComparison {
 public:
  BatchComparison(TaskRunner& tasks, const Operation& operation, const Point& whole, size_t dim)
      : tasks_(tasks),
        device_(tasks.device()),
        operation_(operation),
        signature_(operation.table().signature),
        whole_(whole),
        dim_(dim),
        inputs_(device_, signature_, whole),
        results_(device_, signature_, whole),
        workspace_(device_),
        differs_(device_.allocate(sizeof(unsigned), 0)) {
    inputs_.generate(tasks, reference::Data::Normal, 1);
    results_.copy_inputs_from(inputs_);
    launch(whole, results_);
  }

  std::string compare(i64 size, i64 first, i64 shift) {
    Point point = whole_;
    point[dim_] = size;
    Arguments part(device_, signature_, point, shift);
    for (size_t i = 0; i < signature_.input_count(); ++i) {
      const reference::BitsTask task = rows(i, part, point, inputs_, first);
      if (signature_.arguments[i].by_value)
        task(0);
      else
        tasks_.run(task, count(i, point));
    }
    part.poison_outputs(0xFF);
    launch(point, part);
    for (size_t i = signature_.input_count(); i < signature_.arguments.size(); ++i) {
      if (std::ranges::count(signature_.arguments[i].shape, extent()) == 0 ||
          !differs(rows(i, part, point, results_, first), count(i, point)))
        continue;
      return fmt::format("{} at {}{} differs from the same rows at {}",
                         signature_.arguments[i].name, signature_.describe(point),
                         shift > 0 ? ", misaligned," : "", signature_.describe(whole_));
    }
    return "";
  }

 private:
  Expr extent() const { return Expr::dim(static_cast<int>(dim_)); }
  i64 count(size_t i, const Point& point) const {
    return element_count(evaluate(signature_.arguments[i].shape, point));
  }

  void launch(const Point& point, const Arguments& arguments) {
    workspace_.prepare(operation_.workspace_bytes(point.data()));
    operation_.launch(workspace_.call(point, arguments));
  }

  /// Pairs argument `i` of `part` with the rows of `all` from `first` on.
  reference::BitsTask rows(size_t i, const Arguments& part, const Point& point,
                           const Arguments& all, i64 first) const {
    const Argument& argument = signature_.arguments[i];
    reference::BitsTask task{part.view(i), all.view(i), axes_of(evaluate(argument.shape, point)),
                             size_of(argument.type)};
    for (size_t axis = 0; axis < argument.shape.size(); ++axis) {
      if (argument.shape[axis] == extent()) task.from.start += first * task.from.strides[axis];
    }
    return task;
  }

  bool differs(reference::BitsTask task, i64 elements) {
    unsigned found = 0;
    task.differs = reinterpret_cast<unsigned*>(differs_.get());
    device_.fill(task.differs, 0, sizeof(found));
    tasks_.run(task, elements);
    device_.copy(&found, task.differs, sizeof(found));
    device_.synchronize();
    return found != 0;
  }

  TaskRunner& tasks_;
  Device& device_;
  const Operation& operation_;
  const Signature& signature_;
  Point whole_;
  size_t dim_;
  Arguments inputs_;
  Arguments results_;
  CheckedWorkspace workspace_;
  std::shared_ptr<char> differs_;
};

}  // namespace

bool has_plain_rows(const Signature& signature, size_t dim) {
  const Expr rows = Expr::dim(static_cast<int>(dim));
  bool found = false;
  bool hidden = false;
  for (const Argument& argument : signature.arguments) {
    for (const Expr& extent : argument.shape) {
      found |= argument.is_output && extent == rows;
      if (argument.is_output || extent == rows) continue;
      for_each_atom(extent, [&](const Atom& atom) { hidden |= Expr(atom) == rows; });
    }
  }
  return found && !hidden;
}

std::string compare_batches(TaskRunner& tasks, const Workload& workload, const Operation& operation,
                            const Point& whole, size_t dim, const std::vector<i64>& sizes) {
  constexpr size_t kMisalignedEvery = 16;
  const bool movable = !numbers_its_rows(workload.program, Expr::dim(static_cast<int>(dim)));
  BatchComparison comparison(tasks, operation, whole, dim);
  for (size_t i = 0; i < sizes.size(); ++i) {
    const i64 first = movable ? (whole[dim] - sizes[i]) * static_cast<i64>(i % 3) / 2 : 0;
    std::string problem = comparison.compare(sizes[i], first, 0);
    if (problem.empty() && i % kMisalignedEvery == 0)
      problem = comparison.compare(sizes[i], first, 1);
    if (!problem.empty()) return problem;
  }
  return "";
}

}  // namespace redtune
