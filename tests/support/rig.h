// Runs generated kernels on either back end.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "codegen/generate.h"
#include "device/device.h"
#include "ir/stored/table.h"
#include "measure/reference/task_runner.h"
#include "tests/support/command.h"
#include "tests/support/workloads.h"

namespace redtune::test {

/// Elements in C order, by the argument's name.
using Tensors = std::map<std::string, std::vector<double>>;

class Rig {
 public:
  explicit Rig(Backend backend, u64 seed = 1);

  Device& device() { return *device_; }
  TaskRunner& tasks() { return tasks_; }

  std::string source_of(const Generated& code) const;
  std::string compile(const std::string& source) const;

  /// What the binary gets wrong on integers, ordinary and special values; empty if nothing.
  /// Every tensor is moved by `shift` elements.
  std::string check(const Workload& workload, const Plan& plan, const std::string& binary,
                    const Point& point = {}, i64 shift = 0);

  /// The same for the schedule that `config` picks over the workload's tuned range.
  std::string check(const Workload& workload, const Config& config, const Point& point = {});

  /// A table of the given entries and the usual general kernel, compiled for this device.
  Table table(const Workload& workload, std::vector<Entry> entries) const;

  /// The outputs of the schedule that `config` picks. An input with one element is filled with it.
  Tensors run(const Workload& workload, const Tensors& inputs, const Config& config = {});

 private:
  Generated build(const Workload& workload, const Config& config) const;

  std::unique_ptr<Device> device_;
  TaskRunner tasks_;
};

/// Tests that run on the CPU back end, and again on the GPU if there is one.
class OnEachBackend : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override;
  Rig& rig() { return *rig_; }
  bool on_gpu() const { return GetParam() == Backend::Gpu; }

 private:
  std::unique_ptr<Rig> rig_;
};

/// The suite's name must contain `Gpu`, which gives its tests their label.
class NeedsGpu : public testing::Test {
 protected:
  void SetUp() override;
  Rig& rig() { return *rig_; }

 private:
  std::unique_ptr<Rig> rig_;
};

#define INSTANTIATE_ON_EACH_BACKEND(Suite)                  \
  INSTANTIATE_TEST_SUITE_P(                                 \
      , Suite, testing::Values(Backend::Cpu, Backend::Gpu), \
      [](const auto& given) { return given.param == Backend::Gpu ? "OnGpu" : "OnCpu"; })

}  // namespace redtune::test
