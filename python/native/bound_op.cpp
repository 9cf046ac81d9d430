#include "python/native/bound_op.h"

#include <boost/container/small_vector.hpp>
#include <fmt/ranges.h>
#include <nanobind/stl/complex.h>

#include <algorithm>

#include "frontend/names.h"
#include "measure/reference/number.h"
#include "support/error.h"

namespace redtune {
namespace {

template <class T>
using Few = boost::container::small_vector<T, 8>;

template <class... Args>
[[noreturn]] void wrong_type(fmt::format_string<Args...> format, Args&&... args) {
  throw nb::type_error(fmt::format(format, std::forward<Args>(args)...).c_str());
}

std::string place_of(int device) {
  return device == kHost ? "the CPU" : fmt::format("GPU {}", device);
}

/// Stores a Python number as the argument's type.
void convert_scalar(nb::handle number, const Argument& argument, void* to) {
  reference::Number element;
  std::complex<double> value;
  bool fits = false;
  if (is_exact(argument.type)) {
    fits = PyIndex_Check(number.ptr()) != 0 &&
           nb::try_cast(nb::steal(PyNumber_Index(number.ptr())), element.whole) &&
           range_of(argument.type).contains(element.whole);
  } else {
    fits = nb::try_cast(number, value) && (is_complex(argument.type) || value.imag() == 0);
    element = {value.real(), value.imag()};
  }
  if (!fits) {
    PyErr_Clear();
    wrong_type("{} should be a number that fits {}, not {}", argument.name, name_of(argument.type),
               nb::repr(number).c_str());
  }
  reference::write_element(argument.type, to, 0, element);
}

}  // namespace

class BoundOp::Invocation {
 public:
  Invocation(const BoundOp& op, const Framework& framework, const nb::tuple& inputs)
      : op_(op),
        framework_(framework),
        arguments_(op.signature_.arguments),
        inputs_(inputs),
        dims_(op.signature_.dims.size(), DimSolver::kUnknown),
        views_(arguments_.size(), boost::container::default_init),
        pointers_(arguments_.size()) {}

  nb::object run(const nb::dict& options) {
    for (const auto& [key, value] : options) read_option(nb::borrow<nb::str>(key).c_str(), value);
    read_inputs();
    const size_t count = arguments_.size() - inputs_.size();
    if (out_.is_valid() && nb::len(out_) != count) wrong_type("out should hold {} tensors", count);
    nb::object outputs =
        count == 1 ? output(0) : tuple_of(count, [&](size_t i) { return output(i); });
    launch();
    return outputs;
  }

 private:
  std::span<i64> dims() { return {dims_.data(), dims_.size()}; }

  void read_option(std::string_view key, nb::handle value) {
    const std::vector<Dim>& known = op_.signature_.dims;
    if (const auto dim = std::ranges::find(known, key, &Dim::name); dim != known.end()) {
      i64& number = dims_[dim - known.begin()];
      if (!nb::try_cast(value, number) || number < 0)
        wrong_type("the dim {} should be a whole number, 0 or more", key);
    } else if (key == "out") {
      const bool several = nb::isinstance<nb::tuple>(value) || nb::isinstance<nb::list>(value);
      if (!value.is_none()) out_ = several ? nb::tuple(value) : nb::make_tuple(value);
    } else if (key == "workspace" || key == "stream") {
      if (!value.is_none()) (key == "stream" ? stream_ : workspace_) = nb::borrow(value);
    } else {
      std::vector<std::string> names = {"out", "workspace", "stream"};
      for (const Dim& each : known) names.push_back(each.name);
      wrong_type("there is no dim or option \"{}\"{}", key, suggestion(std::string(key), names));
    }
  }

  void read_tensor(nb::handle tensor, size_t i, bool writable) {
    const Argument& argument = arguments_[i];
    TensorView& view = views_[i];
    framework_.view(tensor, argument.name, writable, view);
    if (view.type != argument.type) {
      wrong_type("{} should hold {}, not {}", argument.name, name_of(argument.type),
                 view.type ? std::string(name_of(*view.type)) : "a type that redtune lacks");
    }
    if (view.device != op_.device_)
      throw InputError("{} is on {}, and the table is open on {}", argument.name,
                       place_of(view.device), place_of(op_.device_));
    pointers_[i] = view.data;
  }

  void read_inputs() {
    const size_t count = op_.signature_.input_count();
    if (inputs_.size() != count) {
      std::vector<std::string> names;
      for (size_t i = 0; i < count; ++i) names.push_back(arguments_[i].name);
      wrong_type("{} takes {} inputs ({}), not {}", op_.operation_.table().workload, count,
                 fmt::join(names, ", "), inputs_.size());
    }
    Few<Layout> layouts(count);
    for (size_t i = 0; i < count; ++i) {
      if (arguments_[i].by_value) {
        convert_scalar(inputs_[i], arguments_[i], pointers_[i] = views_[i].shape.data());
      } else {
        read_tensor(
            inputs_[i], i,
            std::ranges::count(arguments_, static_cast<int>(i), &Argument::in_place_of) > 0);
        layouts[i] = views_[i].layout();
      }
    }
    op_.solver_.solve({layouts.data(), count}, dims());
    op_.operation_.select(dims_.data());  // Refuses invalid dims before anything is allocated.
  }

  /// The addresses from a tensor's first byte to its last.
  Range bytes_of(size_t i) const {
    const Range span = span_at(arguments_[i], Point(dims_.begin(), dims_.end()));
    const i64 size = size_of(arguments_[i].type);
    const auto start = reinterpret_cast<i64>(pointers_[i]);
    return {start + span.low * size, start + (span.high + 1) * size - 1};
  }

  nb::object output(size_t number) {
    const size_t i = inputs_.size() + number;
    const Argument& argument = arguments_[i];
    nb::object tensor = out_.is_valid() ? nb::object(out_[number]) : nb::none();
    if (!tensor.is_none()) {
      read_tensor(tensor, i, true);
      op_.solver_.check(i, views_[i].layout(), dims());
      for (size_t other = 0; other < i && argument.in_place_of < 0; ++other) {
        if (!arguments_[other].by_value && overlap({bytes_of(i)}, {bytes_of(other)}))
          throw InputError("{} shares memory with {}", argument.name, arguments_[other].name);
      }
    } else if (argument.in_place_of >= 0) {
      tensor = inputs_[argument.in_place_of];
      pointers_[i] = pointers_[argument.in_place_of];
    } else {
      const std::span shape = std::span(views_[i].shape).first(argument.shape.size());
      std::ranges::transform(argument.shape, shape.begin(),
                             [&](const Expr& e) { return evaluate(e, dims()); });
      tensor = framework_.empty(op_.device_, shape, argument.type);
      pointers_[i] = framework_.data_of(tensor);
    }
    return tensor;
  }

  void launch() {
    Call call{dims_.data(), pointers_.data()};
    const Launcher& launcher = op_.operation_.launcher(call);
    call.workspace_bytes = launcher.workspace_bytes(call.dims);
    if (call.workspace_bytes > 0 && workspace_.is_valid()) {
      TensorView view;
      framework_.view(workspace_, "workspace", true, view);
      if (view.type != DType::U8 || view.rank != 1 || view.strides[0] != 1 ||
          view.device != op_.device_)
        wrong_type("workspace should be a row of u8 on {}", place_of(op_.device_));
      call.workspace = view.data;
      call.workspace_bytes = view.shape[0];
    } else if (call.workspace_bytes > 0) {
      if (stream_.is_valid())
        wrong_type("with stream=, pass workspace= too: a fresh one belongs to the current stream");
      // A fresh one for each call is right on any stream and in any graph.
      workspace_ = framework_.empty(op_.device_, std::array{static_cast<i64>(call.workspace_bytes)},
                                    DType::U8);
      if (launcher.plan().uses_counters) workspace_[nb::slice(kCounterBytes)] = 0;
      call.workspace = framework_.data_of(workspace_);
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    call.stream = stream_.is_valid() ? reinterpret_cast<void*>(nb::cast<std::uintptr_t>(stream_))
                                     : framework_.stream(op_.device_);

    std::vector<Range> regions;
    for (size_t i = 0; op_.cpu_ != nullptr && i < arguments_.size(); ++i)
      regions.push_back(bytes_of(i));
    const auto start = reinterpret_cast<i64>(call.workspace);
    if (op_.cpu_ != nullptr)
      regions.push_back({start, start + static_cast<i64>(call.workspace_bytes) - 1});
    const std::shared_ptr<void> loan =
        op_.cpu_ != nullptr ? lend_to_cpu(*op_.cpu_, regions) : nullptr;
    op_.operation_.launch(call);
  }

  const BoundOp& op_;
  const Framework& framework_;
  const std::vector<Argument>& arguments_;
  const nb::tuple& inputs_;
  Few<i64> dims_;
  Few<TensorView> views_;  ///< A by-value scalar is kept in its view's room.
  Few<void*> pointers_;

  nb::object out_;
  nb::object workspace_;
  nb::object stream_;
};

BoundOp::BoundOp(std::shared_ptr<void> owner, const Operation& operation, int device, Device* cpu)
    : owner_(std::move(owner)),
      operation_(operation),
      signature_(operation.table().signature),
      solver_(signature_),
      device_(device),
      cpu_(cpu) {}

nb::object BoundOp::call(const Framework& framework, const nb::tuple& inputs,
                         const nb::dict& options) const {
  return Invocation(*this, framework, inputs).run(options);
}

}  // namespace redtune
