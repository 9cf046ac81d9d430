#include "python/native/bound_op.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "frontend/names.h"
#include "python/native/call_memory.h"
#include "python/native/copies.h"
#include "python/native/elementwise.h"
#include "python/native/members.h"
#include "python/native/scalars.h"
#include "python/native/type_error.h"
#include "search/recompile.h"
#include "support/error.h"
#include "support/json_text.h"

namespace redtune {
namespace {

std::string place_of(int device) {
  return device == kHost ? "the CPU" : fmt::format("GPU {}", device);
}

std::string meaning_of(const Table& table) {
  Json definition = Json::parse(table.definition);
  for (Json& input : definition["inputs"]) input.erase("strides");
  return definition.dump();
}

}  // namespace

struct BoundOp::Emulated {
  explicit Emulated(Table table)
      : cpu(open_cpu(table.target, 0)), operation(std::move(table), cpu.get()) {}

  std::unique_ptr<Device> cpu;
  Operation operation;
};

/// The state of one call: `choose` reads its arguments, and `run` allocates, copies and launches.
class BoundOp::Invocation {
 public:
  Invocation(Members members, nb::handle frameworks)
      : members_(members),
        op_(members.front()),
        frameworks_(frameworks),
        inputs_(op_->signature().input_count()),
        fit_{Few<i64>(op_->signature().dims.size(), DimSolver::kUnknown)},
        views_(arguments().size(), boost::container::default_init),
        pointers_(arguments().size()) {}

  /// Reads the inputs, and returns the member that fits them.
  const BoundOp* choose(const nb::tuple& inputs, const nb::dict& options) {
    for (size_t i = 0; i < std::min(inputs.size(), inputs_.size()); ++i) inputs_[i] = inputs[i];
    given_ = inputs.size();
    for (const auto& [key, value] : options) read_option(nb::borrow<nb::str>(key).c_str(), value);
    check_input_count();
    choose_framework();
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!arguments()[i].by_value) read_tensor(inputs_[i], i, is_replaced(i));
    }
    if (members_.size() > 1) op_ = &member_for(members_, input_views(), fit_.dims);
    return op_;
  }

  nb::object run() {
    fit_inputs();
    const size_t count = arguments().size() - inputs_.size();
    if (out_.is_valid() && nb::len(out_) != count) wrong_type("out should hold {} tensors", count);
    nb::object outputs =
        count == 1 ? output(0) : tuple_of(count, [&](size_t i) { return output(i); });
    if (fit_.copied.any()) prepare_copies();
    launch();
    for (const nb::object& tensor : overwritten_) torch_->note_write(tensor);
    return outputs;
  }

 private:
  const std::vector<Argument>& arguments() const { return op_->signature().arguments; }
  std::span<const TensorView> input_views() const { return span_of(views_).first(inputs_.size()); }
  bool is_replaced(size_t i) const { return op_->signature().is_replaced(i); }
  bool is_written(size_t i) const { return i >= inputs_.size() || is_replaced(i); }

  void read_option(std::string_view key, nb::handle value) {
    const std::vector<Dim>& known = op_->signature().dims;
    if (const auto dim = std::ranges::find(known, key, &Dim::name); dim != known.end()) {
      i64& number = fit_.dims[dim - known.begin()];
      if (!nb::try_cast(value, number) || number < 0)
        wrong_type("the dim {} should be a whole number, 0 or more", key);
    } else if (key == "out") {
      const bool several = nb::isinstance<nb::tuple>(value) || nb::isinstance<nb::list>(value);
      if (!value.is_none()) out_ = several ? nb::tuple(value) : nb::make_tuple(value);
    } else if (key == "workspace") {
      if (!value.is_none()) workspace_ = nb::borrow(value);
    } else if (key == "stream") {
      if (!value.is_none()) stream_ = stream_handle(chosen_stream_ = value);
    } else {
      read_named_input(key, value);
    }
  }

  void read_named_input(std::string_view key, nb::handle value) {
    const size_t i = std::ranges::find(arguments(), key, &Argument::name) - arguments().begin();
    if (i >= inputs_.size()) {
      std::vector<std::string> names = input_names();
      names.insert(names.end(), {"out", "workspace", "stream"});
      for (const Dim& each : op_->signature().dims) names.push_back(each.name);
      wrong_type("there is no input, dim or option \"{}\"{}", key,
                 suggestion(std::string(key), names));
    }
    if (inputs_[i].is_valid()) wrong_type("{} is given both by position and by name", key);
    inputs_[i] = value;
    ++given_;
  }

  std::vector<std::string> input_names() const {
    std::vector<std::string> names;
    for (size_t i = 0; i < inputs_.size(); ++i) names.push_back(arguments()[i].name);
    return names;
  }

  void check_input_count() const {
    if (given_ == inputs_.size()) return;
    wrong_type("{} takes {} inputs ({}), not {}", op_->name(), inputs_.size(),
               fmt::join(input_names(), ", "), given_);
  }

  /// `frameworks_` keeps it alive.
  const Framework& look_up_framework(nb::handle tensor) const {
    return nb::cast<const Framework&>(nb::object(frameworks_[tensor.type()]));
  }

  /// The first tensor's library allocates, and gives the stream.
  void choose_framework() {
    const size_t i =
        std::ranges::find(arguments(), false, &Argument::by_value) - arguments().begin();
    framework_ = &look_up_framework(i < inputs_.size() ? inputs_[i] : nb::handle(Py_None));
  }

  const Framework& framework_of(nb::handle tensor) const {
    return framework_->is_torch(tensor) ? *framework_ : look_up_framework(tensor);
  }

  /// Asked late, since a library may start CUDA to answer, even for a call that is then refused.
  void* stream() {
    if (!stream_) stream_ = framework_->stream(op_->device_);
    return *stream_;
  }

  bool is_captured() { return op_->device_ != kHost && is_capturing(stream()); }

  /// A graph cannot wait for work outside it.
  nb::int_ dlpack_stream() {
    if (is_captured()) return nb::int_(kNoStream);
    return stream() == nullptr ? nb::int_(kLegacyStream)
                               : nb::int_(reinterpret_cast<std::uintptr_t>(stream()));
  }

  void view_tensor(nb::handle tensor, const std::string& name, bool writable, TensorView& view) {
    const Framework& own = framework_of(tensor);
    if (!own.is_torch(tensor)) {
      own.view_dlpack(tensor, name, writable, dlpack_stream(), view);
      return;
    }
    if (std::exchange(torch_, &own) == nullptr) watched_ = own.is_watched();
    if (watched_) own.vet(tensor, name);
    own.view_torch(tensor, name, view);
    if (writable) overwritten_.push_back(nb::borrow(tensor));
  }

  void read_scalar(nb::handle number, size_t i) {
    if (!nb::isinstance<nb::float_>(number) && !nb::isinstance<nb::int_>(number)) {
      const Framework& own = framework_of(number);
      if (own.is_torch(number)) own.refuse_gradient(number, arguments()[i].name);
    }
    convert_scalar(number, arguments()[i], pointers_[i] = views_[i].shape.data());
  }

  void read_tensor(nb::handle tensor, size_t i, bool writable) {
    view_tensor(tensor, arguments()[i].name, writable, views_[i]);
    pointers_[i] = views_[i].data;
    viewed_[i] = true;
  }

  void check_type_and_device(size_t i) const {
    const Argument& argument = arguments()[i];
    const TensorView& view = views_[i];
    if (view.type != argument.type) {
      wrong_type("{} should hold {}, not {}", argument.name, name_of(argument.type),
                 view.type ? std::string(name_of(*view.type)) : "a type that redtune lacks");
    }
    if (view.device != op_->device_)
      throw InputError("{} is on {}, and the table is open on {}", argument.name,
                       place_of(view.device), place_of(op_->device_));
  }

  void fit_inputs() {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (arguments()[i].by_value)
        read_scalar(inputs_[i], i);
      else
        check_type_and_device(i);
    }
    fit_ = op_->fitter_.fit(input_views(), fit_.dims);
    // Refuses invalid dims before anything is allocated.
    op_->operation_.select(fit_.dims.data());
  }

  nb::object output(size_t number) {
    const size_t i = inputs_.size() + number;
    const int replaced = arguments()[i].in_place_of;
    if (out_.is_valid() && !out_[number].is_none()) {
      accept_output(out_[number], i);
      return out_[number];
    }
    if (replaced >= 0) {
      pointers_[i] = pointers_[replaced];
      return nb::borrow(inputs_[replaced]);
    }
    nb::object tensor = allocate_output(i);
    pointers_[i] = framework_->data_of(tensor);
    return tensor;
  }

  void accept_output(nb::handle tensor, size_t i) {
    const Argument& argument = arguments()[i];
    read_tensor(tensor, i, true);
    check_type_and_device(i);
    op_->fitter_.fit_output(i, views_[i], fit_);
    const Footprint own = views_[i].footprint();
    if (const int replaced = argument.in_place_of; replaced >= 0) {
      if ((fit_.copied[i] || fit_.copied[replaced]) &&
          !own.is_same_view(views_[replaced].footprint()))
        throw InputError("{} takes the place of {}, so its out must be that tensor", argument.name,
                         arguments()[replaced].name);
      viewed_[i] = fit_.copied[i] = false;  // The input stands for both.
      return;
    }
    for (size_t other = 0; other < i; ++other) {
      if (viewed_[other] && own.may_overlap(views_[other].footprint()))
        throw InputError("{} shares memory with {}", argument.name, arguments()[other].name);
    }
  }

  nb::object allocate_output(size_t i) const {
    const Argument& argument = arguments()[i];
    const Few<i64> shape = op_->fitter_.shape_of(i, fit_);
    if (!op_->strided_[i])
      return framework_->empty(op_->device_, span_of(shape), argument.type, chosen_stream_);
    const Point strides = op_->fitter_.strides_of(i, span_of(shape), fit_);
    if (std::ranges::any_of(strides, [](i64 stride) { return stride < 0; }))
      throw InputError("redtune cannot allocate {}, which has a negative stride; pass out=",
                       argument.name);
    return framework_->empty_strided(op_->device_, span_of(shape), strides, 0, argument.type,
                                     chosen_stream_);
  }

  /// The launch sees only the copy, and so cannot tell that the tensor itself is unfit to write.
  void check_written_copy(size_t i) const {
    const Footprint own = views_[i].footprint();
    if (own.may_overlap_itself())
      throw InputError("the strides of {} make it overlap itself, so it cannot be written",
                       arguments()[i].name);
    for (size_t other = 0; other < views_.size(); ++other) {
      if (other != i && viewed_[other] && is_written(other) &&
          own.may_overlap(views_[other].footprint()))
        throw InputError("{} and {} are both written, and share memory", arguments()[i].name,
                         arguments()[other].name);
    }
  }

  void prepare_copies() {
    std::vector<std::string> news;
    for (size_t i = 0; i < views_.size(); ++i) {
      const Argument& argument = arguments()[i];
      if (argument.in_place_of >= 0 && fit_.copied[argument.in_place_of])
        pointers_[i] = pointers_[argument.in_place_of];
      if (!fit_.copied[i]) continue;
      const nb::object tensor =
          i < inputs_.size() ? nb::borrow(inputs_[i]) : nb::object(out_[i - inputs_.size()]);
      const Framework& own = framework_of(tensor);
      const Point strides = op_->fitter_.strides_of(i, views_[i].layout().shape, fit_);
      if (i < inputs_.size() && op_->signature().is_ordered())
        throw InputError("a copy would be summed in another order, and {}",
                         op_->fitter_.describe_mismatch(i, views_[i], fit_));
      if (!own.can_copy())
        throw InputError("redtune cannot copy this library's tensors, and {}",
                         op_->fitter_.describe_mismatch(i, views_[i], fit_));
      if (is_written(i)) check_written_copy(i);
      if (!op_->warned_[i]) news.push_back(op_->fitter_.describe_mismatch(i, views_[i], fit_));
      const LayoutCopy& copy =
          copies_.try_emplace(i, own, tensor, views_[i], argument, strides, stream()).first->second;
      if (!own.is_torch() && is_captured()) copy.keep_for_good();
      pointers_[i] = copy.data();
    }
    if (news.empty()) return;
    const std::string message =
        fmt::format("each such call of {} pays for a copy: {}", op_->name(), fmt::join(news, ". "));
    if (PyErr_WarnEx(layout_warning().ptr(), message.c_str(), 1) != 0) throw nb::python_error();
    op_->warned_ |= fit_.copied;
  }

  void use_workspace(Call& call) {
    TensorView view;
    view_tensor(workspace_, "workspace", true, view);
    if (view.type != DType::U8 || view.rank != 1 || view.strides[0] != 1 ||
        view.device != op_->device_)
      wrong_type("workspace should be a row of u8 on {}", place_of(op_->device_));
    call.workspace = view.data;
    call.workspace_bytes = view.shape[0];
    for (const auto& [i, copy] : copies_) {
      if (meet(view.footprint().bytes(), views_[i].footprint().bytes()))
        throw InputError("the workspace shares memory with {}", arguments()[i].name);
    }
  }

  /// A fresh one for each call is right on any stream and in any graph.
  void allocate_workspace(Call& call, const Plan& plan) {
    if (chosen_stream_.is_valid())
      wrong_type("with stream=, pass workspace= too: a fresh one belongs to the current stream");
    workspace_ = framework_->workspace(op_->device_, call.workspace_bytes, plan.uses_counters);
    call.workspace = framework_->data_of(workspace_);
    // Only PyTorch keeps a graph's memory for it. Other libraries would hand it out again.
    if (!framework_->is_torch() && is_captured()) workspace_.inc_ref();
  }

  /// Does for PyTorch's tensors what `__dlpack__` does for the others.
  void wait_for_torch() {
    const bool on_its_stream = framework_->is_torch() && !chosen_stream_.is_valid();
    if (torch_ != nullptr && !on_its_stream && op_->device_ != kHost && !is_captured())
      torch_->hand_over(op_->device_, stream());
  }

  void launch() {
    const Operation& operation = op_->loaded();
    Call call{.dims = fit_.dims.data(),
              .args = pointers_.data(),
              .stream = stream(),
              .elementwise = op_->elementwise_};
    const Launcher& launcher = operation.launcher(call);
    call.workspace_bytes = launcher.workspace_bytes(call.dims);
    if (call.workspace_bytes > 0 && workspace_.is_valid()) {
      use_workspace(call);
    } else if (call.workspace_bytes > 0) {
      allocate_workspace(call, launcher.plan());
    }
    wait_for_torch();
    for (const auto& [i, copy] : copies_) {
      if (i < inputs_.size()) copy.read();
    }
    const std::shared_ptr<void> loan =
        op_->emulated_ ? lend_call_to_cpu(*op_->emulated_->cpu, op_->signature(), call) : nullptr;
    operation.launch(call);
    for (const auto& [i, copy] : copies_) {
      if (is_written(i)) copy.write_back();
    }
  }

  Members members_;
  const BoundOp* op_;  ///< The first member, until one has been chosen.
  nb::handle frameworks_;
  Few<nb::handle> inputs_;
  size_t given_ = 0;  ///< How many inputs the caller passed.
  Fit fit_;
  Few<TensorView> views_;              ///< A by-value scalar is kept in its view's room.
  std::bitset<kMaxArguments> viewed_;  ///< Which of the views are of the caller's tensors.
  Few<void*> pointers_;
  std::map<size_t, LayoutCopy> copies_;  ///< By the number of the argument.

  nb::object out_;
  nb::object workspace_;
  nb::handle chosen_stream_;  ///< The caller's `stream=`.
  std::optional<void*> stream_;

  const Framework* framework_ = nullptr;
  const Framework* torch_ = nullptr;  ///< Set if any tensor is PyTorch's.
  bool watched_ = false;
  Few<nb::object> overwritten_;  ///< Those of PyTorch's tensors that the launch writes.
};

BoundOp::BoundOp(std::shared_ptr<void> owner, const Operation& operation, int device,
                 std::string program)
    : owner_(std::move(owner)),
      operation_(operation),
      fitter_(operation.table()),
      device_(device),
      program_(std::move(program)),
      meaning_(meaning_of(operation.table())),
      elementwise_(is_elementwise_in_place(operation.table())) {
  for (const Argument& argument : signature().arguments)
    strided_.push_back(argument.strides != dense_strides(argument.shape));
}

const Operation& BoundOp::loaded() const {
  if (device_ != kHost) return operation_;
  if (!emulated_) {
    CompilePool compilers(program_, Backend::Cpu);
    emulated_ = std::make_shared<Emulated>(compile_table(operation_.table(), compilers));
  }
  return emulated_->operation;
}

nb::object BoundOp::call(Members members, nb::handle frameworks, const nb::tuple& inputs,
                         const nb::dict& options) {
  Invocation invocation(members, frameworks);
  invocation.choose(inputs, options);
  return invocation.run();
}

size_t BoundOp::choose(Members members, nb::handle frameworks, const nb::tuple& inputs,
                       const nb::dict& options) {
  return std::ranges::find(members, Invocation(members, frameworks).choose(inputs, options)) -
         members.begin();
}

nb::handle layout_warning() {
  static const nb::handle kClass = PyErr_NewExceptionWithDoc(
      "redtune.LayoutWarning", "A tensor is copied, since its strides are not the declared ones.",
      PyExc_UserWarning, nullptr);
  return kClass;
}

}  // namespace redtune
