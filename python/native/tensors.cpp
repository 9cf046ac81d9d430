#include "python/native/tensors.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <numeric>

#include "ir/stored/plan.h"
#include "python/native/type_error.h"
#include "support/error.h"

namespace redtune {
namespace {

std::optional<DType> type_of(nb::dlpack::dtype given) {
  struct Spelling {
    int code;
    int bits;
    DType type;
  };
  using enum DType;
  // DLPack's codes: int, uint, float, bfloat at 4, complex, bool, and f8 at 10, 12 and 14.
  static constexpr std::array<Spelling, 17> kSpellings = {{{0, 8, I8},
                                                           {0, 16, I16},
                                                           {0, 32, I32},
                                                           {0, 64, I64},
                                                           {1, 8, U8},
                                                           {1, 16, U16},
                                                           {1, 32, U32},
                                                           {2, 16, F16},
                                                           {2, 32, F32},
                                                           {2, 64, F64},
                                                           {4, 16, BF16},
                                                           {5, 64, C64},
                                                           {5, 128, C128},
                                                           {6, 8, Bool},
                                                           {10, 8, F8E4M3},
                                                           {12, 8, F8E5M2},
                                                           {14, 8, F8E8M0}}};
  for (const Spelling& spelling : kSpellings) {
    if (spelling.code == given.code && spelling.bits == given.bits && given.lanes == 1)
      return spelling.type;
  }
  return std::nullopt;
}

void check_rank(size_t rank, const std::string& name) {
  if (rank > kMaxRank) throw InputError("{} has {} axes; the limit is {}", name, rank, kMaxRank);
}

template <class Array>
bool view_array(nb::handle tensor, const std::string& name, TensorView& view) {
  Array array;
  if (tensor.is_none() || !nb::try_cast(tensor, array, false)) return false;
  check_rank(array.ndim(), name);
  const bool on_host = array.device_type() == nb::device::cpu::value;
  if (!on_host && array.device_type() != nb::device::cuda::value &&
      array.device_type() != nb::device::cuda_managed::value)
    throw InputError("{} is on neither the CPU nor a CUDA GPU", name);
  view.data = const_cast<void*>(static_cast<const void*>(array.data()));
  view.type = type_of(array.dtype());
  view.device = on_host ? kHost : array.device_id();
  view.rank = array.ndim();
  for (size_t axis = 0; axis < view.rank; ++axis) {
    view.shape[axis] = static_cast<i64>(array.shape(axis));
    view.strides[axis] = array.stride(axis);
  }
  return true;
}

nb::object as_tuple(std::span<const i64> numbers) {
  return tuple_of(numbers.size(), [&](size_t axis) { return nb::int_(numbers[axis]); });
}

void* as_pointer(nb::handle number) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(nb::cast<std::uintptr_t>(number));
}

}  // namespace

Framework::Framework(nb::handle description)
    : torch_type_(description.attr("torch_type")),
      export_(description.attr("export")),
      empty_(description.attr("empty")),
      empty_on_(description.attr("empty_on")),
      quick_empty_(description.attr("quick_empty")),
      as_strided_(description.attr("as_strided")),
      copy_(description.attr("copy")),
      current_device_(description.attr("current_device")),
      stream_(description.attr("stream")),
      hand_over_(description.attr("hand_over")),
      tracks_gradients_(description.attr("tracks_gradients")),
      vet_(description.attr("vet")),
      note_write_(description.attr("note_write")) {
  for (const nb::handle watcher : description.attr("watchers"))
    watchers_.emplace_back(watcher[0], watcher[1]);
  for (const DType type : every<DType>())
    types_.push_back(description.attr("types").attr("get")(std::string(name_of(type)).c_str()));
  // Python finds attributes by interned names much sooner.
  for (nb::str* name :
       {&data_ptr_, &dtype_, &shape_, &stride_, &get_device_, &requires_grad_, &is_meta_, &is_neg_})
    *name = nb::steal<nb::str>(PyUnicode_InternFromString(name->c_str()));
}

bool Framework::is_torch(nb::handle tensor) const {
  return is_torch() &&
         PyObject_TypeCheck(tensor.ptr(), reinterpret_cast<PyTypeObject*>(torch_type_.ptr())) != 0;
}

void Framework::refuse_gradient(nb::handle tensor, const std::string& name) const {
  if (tensor.attr(requires_grad_).is(Py_True) && tracks_gradients_().is(Py_True))
    throw InputError("{} requires a gradient, which redtune does not give; use torch.no_grad()",
                     name);
}

bool Framework::is_watched() const {
  return std::ranges::any_of(
      watchers_, [](const auto& watcher) { return watcher.first().not_equal(watcher.second); });
}

void Framework::hand_over(int device, void* stream) const {
  hand_over_(device, reinterpret_cast<std::uintptr_t>(stream));
}

void Framework::view_torch(nb::handle tensor, const std::string& name, TensorView& view) const {
  refuse_gradient(tensor, name);
  const nb::object type = tensor.attr(dtype_);
  const auto known =
      std::ranges::find(types_, type.ptr(), [](const nb::object& each) { return each.ptr(); });
  view.type =
      known == types_.end() ? std::nullopt : std::optional(every<DType>()[known - types_.begin()]);
  view.device = nb::cast<int>(tensor.attr(get_device_)());
  if (view.device == kHost && tensor.attr(is_meta_).is(Py_True))
    throw InputError("{} has no memory", name);
  view.data = data_of(tensor);
  const auto shape = nb::borrow<nb::tuple>(nb::object(tensor.attr(shape_)));
  const auto strides = nb::borrow<nb::tuple>(tensor.attr(stride_)());
  check_rank(view.rank = shape.size(), name);
  for (size_t axis = 0; axis < view.rank; ++axis) {
    view.shape[axis] = nb::cast<i64>(shape[axis]);
    view.strides[axis] = nb::cast<i64>(strides[axis]);
  }
  // PyTorch conjugates and negates by setting flags, which leave the memory as it was.
  const bool complex = view.type && is_complex(*view.type);
  if ((complex && tensor.attr("is_conj")().is(Py_True)) || tensor.attr(is_neg_)().is(Py_True))
    throw InputError("{0} is a lazy conjugate or negation; pass {0}.resolve_conj().resolve_neg()",
                     name);
}

void Framework::view_dlpack(nb::handle tensor, const std::string& name, bool writable,
                            nb::handle stream, TensorView& view) const {
  const nb::object exported = export_(tensor, stream);
  if (!(writable ? view_array<nb::ndarray<>>(exported, name, view)
                 : view_array<nb::ndarray<nb::ro>>(exported, name, view))) {
    wrong_type("{} should be a {}tensor, not {}", name, writable ? "writable " : "",
               nb::inst_name(tensor).c_str());
  }
}

void* Framework::data_of(nb::handle tensor) const {
  if (is_torch()) return as_pointer(tensor.attr(data_ptr_)());
  return nb::cast<nb::ndarray<>>(export_(tensor, kNoStream), false).data();
}

nb::object Framework::empty_strided(int device, std::span<const i64> shape,
                                    std::span<const i64> strides, i64 offset, DType type,
                                    nb::handle stream) const {
  Expr length = 1;  // An Expr refuses to overflow.
  for (size_t axis = 0; axis < shape.size(); ++axis)
    length = length + Expr(shape[axis] - 1) * strides[axis];
  if (std::ranges::count(shape, 0) > 0) length = 0;
  const i64 end = (length + offset).constant_term();
  nb::object row = empty(device, std::array{end}, type, stream);
  if (offset > 0) row = row[nb::slice(offset, end)];
  return as_strided_(row, as_tuple(shape), as_tuple(strides));
}

nb::object Framework::empty(int device, std::span<const i64> shape, DType type,
                            nb::handle stream) const {
  const nb::object& own = types_[static_cast<size_t>(type)];
  if (own.is_none()) {
    wrong_type("redtune cannot allocate {} for this library; pass out= and workspace=",
               name_of(type));
  }
  const nb::object extents = as_tuple(shape);
  if (stream.is_valid() && device != kHost) return empty_on_(device, extents, own, stream);
  if (quick_empty_.is_none() || device == kHost || device != nb::cast<int>(current_device_()))
    return empty_(device, extents, own);
  const auto stride = [&](size_t axis) {
    return nb::int_(std::accumulate(shape.begin() + static_cast<std::ptrdiff_t>(axis) + 1,
                                    shape.end(), i64{1}, std::multiplies<>()));
  };
  return quick_empty_(extents, tuple_of(shape.size(), stride), own);
}

nb::object Framework::workspace(int device, size_t bytes, bool has_counters) const {
  nb::object row = empty(device, std::array{static_cast<i64>(bytes)}, DType::U8);
  if (has_counters) row[nb::slice(kCounterBytes)] = 0;
  return row;
}

void* Framework::stream(int device) const {
  return device == kHost ? nullptr : as_pointer(stream_(device));
}

}  // namespace redtune
