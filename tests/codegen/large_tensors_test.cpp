#include "measure/timing/benchmark.h"
#include "search/strategy/strategy.h"
#include "tests/support/rig.h"

namespace redtune::test {
namespace {

/// Launches on tensors that are too large to pass through the host.
class GpuLargeTensors : public NeedsGpu {
 protected:
  /// Fills the input with `byte` and sets its last element's bytes to `last`. Returns the last
  /// element of the output.
  double last_output(const Workload& w, const Point& point, unsigned char byte,
                     unsigned char last) {
    Device& device = rig().device();
    Space space(w, device.target(),
                point.empty() ? Domain::tuned(w.signature) : Domain::any(w.signature));
    const Generated code =
        generate(space.build(exactly(first_pick(space, Model::shipped()))).schedule);
    const std::unique_ptr<Binary> binary = device.load(rig().compile(rig().source_of(code)));
    Launcher launcher(w.signature, code.plan);
    launcher.bind(device, *binary);

    Arguments arguments(device, w.signature, point);
    const auto last_element = [&](size_t i) {
      const Argument& argument = w.signature.arguments[i];
      return static_cast<char*>(arguments.pointers()[i]) +
             span_at(argument, point).high * size_of(argument.type);
    };
    device.fill(arguments.pointers()[0], byte,
                last_element(0) - static_cast<char*>(arguments.pointers()[0]));
    device.fill(last_element(0), last, size_of(w.signature.arguments[0].type));
    arguments.poison_outputs(0xFF);
    CheckedWorkspace workspace(device);
    workspace.prepare(launcher.workspace_bytes(point.data()));
    launcher.launch(workspace.call(point, arguments));

    const DType type = w.signature.arguments[1].type;
    i64 bits = 0;
    device.copy(&bits, last_element(1), size_of(type));
    device.synchronize();
    const reference::Number cell = reference::read_element(type, &bits, 0);
    return is_exact(type) ? static_cast<double>(cell.whole) : cell.re;
  }
};

TEST_F(GpuLargeTensors, ArgmaxReachesTheLastIndex) {
  EXPECT_EQ(last_output(workload("x: f16[2**31 - 1]", "y = argmax(x)"), {}, 0, 0x3C), 0x1p31 - 2);
  EXPECT_EQ(last_output(workload("x: f16[2**32 + 1]", "y = argmax(x)"), {}, 0, 0x3C), 0x1p32);
}

TEST_F(GpuLargeTensors, SoDoesTheGeneralKernel) {
  const Workload w = workload("x: f16[N]", "y = argmax(x)", R"("dims": {"N": [1000000, 4000000]})");
  EXPECT_EQ(last_output(w, {(i64{1} << 32) + 1}, 0, 0x3C), 0x1p32);
}

TEST_F(GpuLargeTensors, IndexWidthFollowsTheAddressSpan) {
  const Workload w =
      workload(R"(x: {"type": "f32[2**30 + 1]", "strides": [2]})", "y = sum(f32(x > 0))");
  EXPECT_NEAR(last_output(w, {}, 0x3F, 0x3F), 0x1p30, 1024);
}

TEST_F(GpuLargeTensors, SoftmaxIsRightInTheLastRow) {
  const Workload w = workload("x: bf16[300000, 7168]", std::string(kSoftmax) + "; y = bf16(y)");
  EXPECT_NEAR(last_output(w, {}, 0x3F, 0x3F) * 7168, 1, 0x1p-8);
}

}  // namespace
}  // namespace redtune::test
