// A workload's kernels as Python calls them: with tensors, which it checks, allocates and copies.
#pragma once

#include <memory>

#include "python/native/fitter.h"
#include "python/native/tensors.h"
#include "runtime/operation.h"

namespace redtune {

class BoundOp;
/// One workload, or those of a family.
using Members = std::span<const BoundOp* const>;

/// An operation that Python calls with tensors. The work of a call stays in C++, because all of it
/// must take less time than one of PyTorch's own calls.
class BoundOp {
 public:
  /// `owner` keeps `operation` alive. On kHost the CPU back end runs the kernels, which `program`,
  /// the redtune executable, compiles at the first call.
  BoundOp(std::shared_ptr<void> owner, const Operation& operation, int device, std::string program);

  const Operation& operation() const { return operation_; }
  const std::string& name() const { return operation_.table().workload; }
  const Signature& signature() const { return operation_.table().signature; }
  const Fitter& fitter() const { return fitter_; }
  /// The same for members of a family that differ only in their inputs' strides.
  const std::string& meaning() const { return meaning_; }

  /// Calls the member that fits. `options` may hold inputs by name, dims, `out`, `workspace` and
  /// `stream`. `frameworks` maps a tensor's type to its Framework. Returns the output, or all.
  static nb::object call(Members members, nb::handle frameworks, const nb::tuple& inputs,
                         const nb::dict& options);
  /// The number of the member that such a call would take.
  static size_t choose(Members members, nb::handle frameworks, const nb::tuple& inputs,
                       const nb::dict& options);

 private:
  class Invocation;
  struct Emulated;

  /// The operation to launch.
  const Operation& loaded() const;

  std::shared_ptr<void> owner_;
  const Operation& operation_;
  Fitter fitter_;
  int device_;
  std::string program_;
  std::string meaning_;
  std::vector<bool> strided_;  ///< For each argument, whether it is not in C order.
  bool elementwise_;           ///< As in Call.

  // The interpreter's lock guards these.
  mutable std::shared_ptr<Emulated> emulated_;
  mutable std::bitset<kMaxArguments> warned_;  ///< The arguments whose copies were pointed out.
};

/// The class of the warning about a copy.
nb::handle layout_warning();

}  // namespace redtune
