// Other libraries' tensors, as the kernels need to know them.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <optional>
#include <vector>

#include "ir/dtype.h"
#include "runtime/dim_solver.h"

namespace redtune {

namespace nb = nanobind;

inline constexpr int kHost = -1;

template <class Item>
nb::object tuple_of(size_t count, Item item) {
  nb::object tuple = nb::steal(PyTuple_New(static_cast<Py_ssize_t>(count)));
  for (size_t i = 0; i < count; ++i) PyTuple_SET_ITEM(tuple.ptr(), i, item(i).release().ptr());
  return tuple;
}

struct TensorView {
  void* data;
  std::optional<DType> type;  ///< Nothing if redtune has no such type.
  int device;                 ///< A GPU's number, or kHost.
  size_t rank;
  std::array<i64, kMaxRank> shape;
  std::array<i64, kMaxRank> strides;

  Layout layout() const { return {std::span(shape).first(rank), std::span(strides).first(rank)}; }
};

/// One array library. redtune/frameworks.py describes each.
class Framework {
 public:
  explicit Framework(nb::handle description);

  /// Throws TypeError if `tensor`, the argument called `name`, is no tensor.
  void view(nb::handle tensor, const std::string& name, bool writable, TensorView& view) const;
  void* data_of(nb::handle tensor) const;

  /// A C-ordered tensor that is safe to use on the device's current stream.
  nb::object empty(int device, std::span<const i64> shape, DType type) const;
  void* stream(int device) const;

 private:
  void view_torch(nb::handle tensor, const std::string& name, TensorView& view) const;

  nb::object torch_type_;  ///< DLPack takes microseconds a tensor, so PyTorch's are asked directly.
  std::vector<nb::object> types_;
  nb::object empty_;
  nb::object quick_empty_;
  nb::object current_device_;
  nb::object stream_;
  nb::object tracks_gradients_;
  nb::object note_write_;
  nb::str data_ptr_{"data_ptr"};
  nb::str dtype_{"dtype"};
  nb::str shape_{"shape"};
  nb::str stride_{"stride"};
  nb::str get_device_{"get_device"};
  nb::str requires_grad_{"requires_grad"};
  nb::str is_meta_{"is_meta"};
};

}  // namespace redtune
