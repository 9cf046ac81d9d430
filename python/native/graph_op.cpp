#include "python/native/graph_op.h"

#include <boost/container/small_vector.hpp>

#include "device/compilers.h"
#include "frontend/job.h"
#include "python/native/call_memory.h"
#include "python/native/type_error.h"
#include "search/builder.h"

namespace redtune {
namespace {

class GraphOpOnGpu final : public GraphOp {
 public:
  GraphOpOnGpu(Table table, std::shared_ptr<GraphGpu> gpu, nb::object framework)
      : GraphOp(table.signature, std::move(framework)),
        gpu_(std::move(gpu)),
        operation_(std::move(table), &gpu_->device()) {}

 private:
  void launch(Call& call) override {
    call.stream = framework().stream(gpu_->number());
    const Launcher& launcher = operation_.launcher(call);
    call.workspace_bytes = launcher.workspace_bytes(call.dims);
    nb::object workspace;
    if (call.workspace_bytes > 0) {
      // A captured launch is replayed on any stream, and so cannot share this one's workspace.
      if (call.workspace_bytes > GraphGpu::kWorkspaceBytes || is_capturing(call.stream))
        workspace = give_workspace(call, launcher.plan(), gpu_->number());
      else
        call.workspace = gpu_->workspace_of(call.stream);
    }
    operation_.launch(call);
  }

  std::shared_ptr<GraphGpu> gpu_;
  Operation operation_;
};

class GraphOpOnCpu final : public GraphOp {
 public:
  GraphOpOnCpu(Table table, nb::object framework)
      : GraphOp(table.signature, std::move(framework)),
        cpu_(open_cpu(table.target, 0)),
        lookup_(std::move(table), nullptr) {}

 private:
  struct Loaded {
    std::unique_ptr<Binary> binary;
    Launcher launcher;
  };

  Loaded load(const Entry& entry) const {
    const Table& table = lookup_.table();
    const Workload workload = parse_workload(table.workload, table.definition);
    const Generated code =
        generate(Space(workload, table.target, entry.domain).build(exactly(entry.config)).schedule);
    Loaded loaded{cpu_->load(compile_for_host(code.source(Platform::Cpu))),
                  Launcher(signature(), code.plan)};
    loaded.launcher.bind(*cpu_, *loaded.binary);
    return loaded;
  }

  void launch(Call& call) override {
    const size_t entry = lookup_.select(call.dims, call.args);
    if (!loaded_.contains(entry)) loaded_.emplace(entry, load(lookup_.table().entries[entry]));
    const Launcher& launcher = loaded_.at(entry).launcher;
    call.workspace_bytes = launcher.workspace_bytes(call.dims);
    const nb::object workspace = give_workspace(call, launcher.plan(), kHost);
    const std::shared_ptr<void> loan = lend_call_to_cpu(*cpu_, signature(), call);
    launcher.launch(call);
  }

  std::unique_ptr<Device> cpu_;
  Operation lookup_;
  std::map<size_t, Loaded> loaded_;  ///< By the number of the entry.
};

}  // namespace

GraphGpu::GraphGpu(int number)
    : number_(number), device_(open_gpu(number, CodeLifetime::Process)) {}

void* GraphGpu::workspace_of(void* stream) {
  std::shared_ptr<char>& workspace = workspaces_[stream];
  if (!workspace) {
    workspace = device_->allocate(kWorkspaceBytes, 0);
    device_->fill(workspace.get(), 0, kCounterBytes);
    device_->synchronize();
  }
  return workspace.get();
}

GraphOp::GraphOp(Signature signature, nb::object framework)
    : signature_(std::move(signature)),
      framework_owner_(std::move(framework)),
      framework_(nb::cast<const Framework&>(framework_owner_)) {}

void GraphOp::call(const nb::args& arguments) {
  const size_t dim_count = signature_.dims.size();
  const size_t count = dim_count + signature_.arguments.size();
  if (arguments.size() != count) wrong_type("the launch takes {} arguments", count);
  Few<i64> dims;
  boost::container::small_vector<void*, kMaxArguments> pointers;
  for (size_t i = 0; i < dim_count; ++i) dims.push_back(nb::cast<i64>(arguments[i]));
  for (size_t i = dim_count; i < count; ++i) pointers.push_back(framework_.data_of(arguments[i]));
  Call call{.dims = dims.data(), .args = pointers.data()};
  launch(call);
}

nb::object GraphOp::give_workspace(Call& call, const Plan& plan, int device) const {
  nb::object workspace = framework_.workspace(device, call.workspace_bytes, plan.uses_counters);
  call.workspace = framework_.data_of(workspace);
  return workspace;
}

std::unique_ptr<GraphOp> graph_op_on_gpu(Table table, std::shared_ptr<GraphGpu> gpu,
                                         nb::object framework) {
  return std::make_unique<GraphOpOnGpu>(std::move(table), std::move(gpu), std::move(framework));
}

std::unique_ptr<GraphOp> graph_op_on_cpu(Table table, nb::object framework) {
  return std::make_unique<GraphOpOnCpu>(std::move(table), std::move(framework));
}

}  // namespace redtune
