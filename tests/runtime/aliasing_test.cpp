#include <numeric>

#include "runtime/operation.h"
#include "tests/support/rig.h"

namespace redtune::test {
namespace {

/// Launches on views of one buffer, which holds 0, 1, 2 and so on.
class SharedMemory : public OnEachBackend {
 protected:
  static constexpr int kCount = 1 << 14;

  /// The buffer after a launch whose arguments begin at the elements `starts`.
  std::vector<int> after(const Operation& op, const std::vector<int>& starts) {
    Device& device = rig().device();
    std::vector<int> values(kCount);
    std::iota(values.begin(), values.end(), 0);
    const std::shared_ptr<char> buffer = device.allocate(i64{4} * kCount, 0);
    device.copy(buffer.get(), values.data(), i64{4} * kCount);
    std::vector<void*> args;
    for (const int start : starts) args.push_back(buffer.get() + i64{4} * start);
    op.launch({.args = args.data(), .stream = device.stream()});
    device.copy(values.data(), buffer.get(), i64{4} * kCount);
    device.synchronize();
    return values;
  }

  Operation operation(const Workload& w) {
    return {rig().table(w, {{Domain::tuned(w.signature), {}}}), &rig().device()};
  }
};
INSTANTIATE_ON_EACH_BACKEND(SharedMemory);

TEST_P(SharedMemory, AnInputIsReadBeforeAnOutputOverwritesIt) {
  const Operation op =
      operation(workload(R"(x: {"type": "i32[8192]", "strides": [-1]})", "y = x + 1"));
  // The output covers the input, and then only its lowest element.
  for (const int first : {8191, 16382}) {
    const std::vector<int> values = after(op, {first, 0});
    for (int i = 0; i < 8192; ++i) ASSERT_EQ(values[i], first - i + 1) << first << " " << i;
  }
}

TEST_P(SharedMemory, OutputsMayInterleaveButNotOverlap) {
  const std::string columns = R"({"type": "i32[64, 4]", "strides": [8, 1]})";
  const Operation op =
      operation(workload("q: " + columns + "; k: " + columns, "y = -q; z = 2 * k",
                         R"("outputs": ["y", "z"], "in_place": {"y": "q", "z": "k"})"));
  const std::vector<int> values = after(op, {0, 4, 0, 4});
  for (int i = 0; i < 512; ++i) ASSERT_EQ(values[i], i % 8 < 4 ? -i : 2 * i) << i;
  for (const int k : {0, 3, 5, 8}) {
    EXPECT_THAT(input_error([&] { after(op, {0, k, 0, k}); }),
                HasSubstr("the outputs y and z share memory"));
  }
}

}  // namespace
}  // namespace redtune::test
