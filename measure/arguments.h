#pragma once

#include "ir/signature.h"
#include "measure/reference/task_runner.h"

namespace redtune {

/// Memory for one call of a workload at one point, laid out by the job's strides and offsets.
class Arguments {
 public:
  /// Every tensor is moved `shift` elements further, to try pointers that were not tuned for.
  Arguments(Device& device, const Signature& signature, const Point& point, i64 shift = 0);

  /// As `redtune_launch` takes them.
  void* const* pointers() const { return pointers_.data(); }
  /// Argument `i`, which for a by-value scalar is in host memory.
  reference::View view(size_t i) const;

  /// Fills the inputs with test data.
  void generate(TaskRunner& tasks, reference::Data pattern, u64 seed);
  /// With `in_place_only`, just those inputs that a launch overwrites.
  void copy_inputs_from(const Arguments& other, bool in_place_only = false);
  /// Overwrites the outputs that have memory of their own.
  void poison_outputs(unsigned char byte);

  /// Moves argument `i` from or to its elements in C order, as `type`.
  void write(size_t i, DType type, const std::string& elements);
  std::string read(size_t i, DType type) const;

 private:
  struct Slot {
    std::shared_ptr<char> memory;  ///< From the lowest element to the highest.
    i64 bytes = 0;
    i64 start = 0;  ///< Elements before element 0.
  };

  template <class Visit>
  void for_each_element(size_t i, Visit visit) const;

  Device& device_;
  const Signature& signature_;
  Point point_;
  std::vector<Slot> slots_;
  std::vector<void*> pointers_;
};

/// All axes of `shape`.
reference::Axes axes_of(const std::vector<i64>& shape);
i64 element_count(const std::vector<i64>& shape);

}  // namespace redtune
