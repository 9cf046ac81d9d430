#include "frontend/functions.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "frontend/names.h"
#include "frontend/reductions.h"

namespace redtune {
namespace {

using Kind = Syntax::Kind;
using Names = std::vector<std::string>;

constexpr std::array kReductions = {"sum", "mean", "prod", "max", "min",  "argmax",   "argmin",
                                    "any", "all",  "var",  "std", "norm", "logsumexp"};

/// Real functions that the language lacks. None of them is a misspelling of one that it has.
constexpr std::array kMissing = {
    "add",    "astype", "cat",    "chunk",     "concatenate", "cos",     "cumprod", "cumsum",
    "div",    "dot",    "elu",    "expand",    "expm1",       "flatten", "flip",    "float",
    "gather", "gelu",   "int",    "isfinite",  "len",         "log10",   "matmul",  "median",
    "mode",   "mul",    "nanmax", "nanmean",   "nanmin",      "nansum",  "neg",     "pad",
    "pow",    "power",  "ravel",  "round",     "sign",        "silu",    "sin",     "size",
    "sort",   "split",  "square", "squeeze",   "stack",       "sub",     "take",    "tan",
    "to",     "topk",   "trunc",  "unsqueeze", "view"};

std::string usual_name(const std::string& name) {
  static const std::map<std::string, std::string> kSynonyms = {
      {"amax", "max"},
      {"amin", "min"},
      {"vector_norm", "norm"},
      {"clamp", "clip"},
      {"absolute", "abs"},
      {"permute", "transpose"},
      {"take_along_dim", "take_along_axis"},
      {"dim", "axis"},
      {"dims", "axes"},
      {"keepdim", "keepdims"},
      {"correction", "ddof"},
      {"p", "ord"},
      {"a_min", "min"},
      {"a_max", "max"},
      {"indices", "index"},
      {"other", "y"},
      {"input", "x"}};
  const auto found = kSynonyms.find(name);
  return found == kSynonyms.end() ? name : found->second;
}

class Call {
 public:
  Call(Evaluator& evaluator, const Syntax& call)
      : evaluator_(evaluator),
        tensors_(evaluator.tensors()),
        call_(call),
        written_(call.children[0].text) {
    const Syntax* callee = call.children.data();
    if (callee->kind != Kind::Name && callee->kind != Kind::Attribute)
      throw InputError("this is not a function");
    if (callee->kind == Kind::Attribute && !evaluator.is_module(callee->children[0])) {
      // A library that is unknown must be named as such, and not counted as an argument.
      if (callee->children[0].kind == Kind::Name) evaluator.value(callee->children[0]);
      positional_.push_back(callee->children.data());
      method_ = true;
    }
    while (!method_ && callee->kind == Kind::Attribute) {
      callee = callee->children.data();
      linalg_ |= callee->text == "linalg";
      torch_ = callee->is_name("torch") || callee->is_name("F");
      numpy_ = callee->is_name("np") || callee->is_name("numpy");
    }
    for (const Syntax& argument : std::span(call.children).subspan(1)) {
      if (argument.kind != Kind::Keyword && !keywords_.empty()) {
        throw SourceError(argument.position,
                          "an argument without a name cannot follow a named one");
      }
      (argument.kind == Kind::Keyword ? keywords_ : positional_).push_back(&argument);
    }
  }

  Operand evaluate() {
    const std::string name = usual_name(written_);
    if (std::ranges::count(kReductions, name) > 0) return reduction(name);
    for (const Op op : every<Op>()) {
      if (traits_of(op).parameters > 0 && name == name_of(op)) return pointwise(op);
    }
    if (name == "softmax" || name == "log_softmax") return softmax(name == "log_softmax");
    if (name == "relu") return relu();
    if (name == "clip") return clip();
    if (name == "arange") return arange();
    if (name == "reshape") return reshape();
    if (name == "transpose") return transpose();
    if (name == "take_along_axis") return take_along_axis();
    if (const std::optional<DType> type = dtype_spelled(name)) {
      bind({"x"});
      return Tensor{cast(tensors_, evaluator_.value(need("x")), *type)};
    }
    if (std::ranges::count(kMissing, name) > 0) throw InputError("\"{}\" is not supported", name);
    Names known = dtype_names();
    known.insert(known.end(), kReductions.begin(), kReductions.end());
    known.insert(known.end(), {"softmax", "log_softmax", "relu", "clip", "arange", "reshape",
                               "transpose", "take_along_axis"});
    for (const Op op : every<Op>()) {
      if (traits_of(op).parameters > 0) known.emplace_back(name_of(op));
    }
    throw InputError("unknown function \"{}\"{}", written_, suggestion(written_, known));
  }

 private:
  /// Matches the arguments to `parameters`, of which the last `named_only` need their names.
  void bind(const Names& parameters, size_t named_only = 0) {
    const size_t most = parameters.size() - named_only;
    if (positional_.size() > most) {
      throw SourceError(positional_[most]->position, "{} takes at most {} without a name", written_,
                        most == 1 ? "1 argument" : fmt::format("{} arguments", most));
    }
    for (size_t i = 0; i < positional_.size(); ++i) bound_[parameters[i]] = positional_[i];
    for (const Syntax* keyword : keywords_) {
      const std::string name = usual_name(keyword->text);
      if (std::ranges::count(parameters, name) == 0) {
        throw SourceError(keyword->position, "{} has no argument \"{}\"{}", written_, keyword->text,
                          suggestion(keyword->text, parameters));
      }
      if (!bound_.emplace(name, keyword->children.data()).second)
        throw SourceError(keyword->position, "\"{}\" is given twice", name);
    }
  }

  /// Null if left out or None.
  const Syntax* given(const std::string& name) const {
    const auto found = bound_.find(name);
    return found == bound_.end() || found->second->is_name("None") ? nullptr : found->second;
  }

  const Syntax& need(const std::string& name) const {
    if (given(name) == nullptr) throw InputError("{} needs its argument \"{}\"", written_, name);
    return *given(name);
  }

  /// Lets a method take its tuple spread out, as in `x.reshape(2, 3)`.
  void gather_trailing_arguments() {
    if (!method_ || positional_.size() <= 2) return;
    for (const Syntax* item : std::span(positional_).subspan(1)) spread_.children.push_back(*item);
    positional_ = {positional_[0], &spread_};
  }

  std::vector<i64> fixed_integers(const Syntax& syntax) {
    if (syntax.kind != Kind::Tuple) return {evaluator_.fixed_integer(syntax)};
    std::vector<i64> all;
    for (const Syntax& child : syntax.children) all.push_back(evaluator_.fixed_integer(child));
    return all;
  }

  Operand pointwise(Op op) {
    const Names parameters = op == Op::Where                 ? Names{"condition", "x", "y"}
                             : traits_of(op).parameters == 2 ? Names{"x", "y"}
                                                             : Names{"x"};
    // Only PyTorch has `x.where(condition, other)`, which keeps x where the condition holds.
    bind(op == Op::Where && method_ ? Names{"x", "condition", "y"} : parameters);
    std::vector<Operand> operands;
    for (const std::string& name : parameters) operands.push_back(evaluator_.value(need(name)));
    return apply(tensors_, op, operands);
  }

  std::vector<int> reduced_axes(NodeId x) {
    std::vector<int> axes(tensors_[x].shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (given("axis") == nullptr) return axes;
    axes.clear();
    for (const i64 axis : fixed_integers(need("axis"))) axes.push_back(tensors_.axis_of(x, axis));
    std::ranges::sort(axes);
    if (std::ranges::adjacent_find(axes) != axes.end())
      throw SourceError(need("axis").position, "an axis is named twice");
    return axes;
  }

  bool flag(const std::string& name) {
    const Syntax* syntax = given(name);
    if (syntax == nullptr || syntax->is_name("False")) return false;
    return syntax->is_name("True") || evaluator_.fixed_integer(*syntax) != 0;
  }

  bool has_keyword(std::string_view word) const {
    return std::ranges::count(keywords_, word, &Syntax::text) > 0;
  }
  bool has_pytorchs_words() const { return has_keyword("dim") || has_keyword("keepdim"); }

  /// Refuses or warns of a call that the two libraries read differently.
  void check_meaning(const ReductionCall& call) const {
    const bool only_pytorchs =
        written_ == "amax" || written_ == "amin" || written_ == "norm" || written_ == "logsumexp";
    if (given("axis") != nullptr && call.axes.empty()) {
      if (torch_ || (method_ && (has_pytorchs_words() || only_pytorchs)))
        throw InputError("PyTorch reads an empty dim as all dims; leave it out or name them");
      if (!numpy_ && (method_ || has_pytorchs_words()))
        evaluator_.warn(call_, "this reduces nothing, as in NumPy; PyTorch would reduce all axes");
    }
    if (linalg_ && written_ == "norm" && given("ord") != nullptr && call.axes.size() == 2) {
      throw InputError("linalg.norm over two axes with an ord is a matrix norm; use vector_norm");
    }
    if ((written_ != "var" && written_ != "std") || given("ddof") != nullptr) return;
    if (method_) throw InputError("NumPy's and PyTorch's .{}() differ; give ddof", written_);
    if (!torch_ && !numpy_ && has_pytorchs_words())
      evaluator_.warn(call_, "this divides by n, as in NumPy, and PyTorch by n - 1; give ddof");
  }

  /// Set if PyTorch would give a pair for this call.
  std::optional<Extreme> as_extreme(const ReductionCall& call) const {
    if ((written_ != "max" && written_ != "min") || numpy_ || given("axis") == nullptr ||
        (!torch_ && !method_ && !has_pytorchs_words()))
      return std::nullopt;
    const bool pair = torch_ || (method_ && has_keyword("dim"));
    if (need("axis").kind == Kind::Tuple) {
      if (pair) throw InputError("PyTorch's {0} takes one dim; use a{0}", written_);
      return std::nullopt;
    }
    using enum Extreme::Reading;
    return Extreme{pair                     ? Pair
                   : has_keyword("keepdim") ? PyTorch
                                            : Either,
                   written_ == "max", call.operand, call.axes[0], call.keepdims};
  }

  Operand reduction(const std::string& name) {
    if (name == "norm")
      bind({"x", "ord", "axis", "keepdims"});
    else if (name == "var" || name == "std")
      bind({"x", "axis", "keepdims", "ddof"}, 2);
    else
      bind({"x", "axis", "keepdims"}, torch_ ? 0 : 1);
    const NodeId x = evaluator_.node(need("x"));
    ReductionCall call{name, x, reduced_axes(x), flag("keepdims"), torch_ ? 1.0 : 0.0};
    if (given("ddof") != nullptr) call.ddof = evaluator_.number(need("ddof"));
    if (given("ord") != nullptr) call.ord = evaluator_.number(need("ord"));
    check_meaning(call);
    const std::optional<Extreme> extreme = as_extreme(call);
    return Tensor{build_reduction(tensors_, call), extreme};
  }

  Operand softmax(bool logarithm) {
    bind({"x", "axis"});
    const NodeId x = evaluator_.node(need("x"));
    if ((torch_ || method_) && given("axis") == nullptr)
      throw InputError("PyTorch's {} picks its dim by the rank; give dim", written_);
    const std::vector<int> axes =
        bound_.contains("axis") ? reduced_axes(x) : std::vector{tensors_.axis_of(x, -1)};
    return Tensor{build_softmax(tensors_, x, axes, logarithm)};
  }

  Operand relu() {
    bind({"x"});
    const Operand x = evaluator_.value(need("x"));
    return apply(tensors_, Op::Maximum, {x, Expr(0)});
  }

  Operand clip() {
    bind({"x", "min", "max"});
    Operand x = evaluator_.value(need("x"));
    for (const auto& [limit, op] : {std::pair("min", Op::Maximum), std::pair("max", Op::Minimum)}) {
      // Not inside the braces, where GCC 12 unwinds wrongly if it throws.
      const Operand bound = given(limit) != nullptr ? evaluator_.value(need(limit)) : x;
      x = apply(tensors_, op, {x, bound});
    }
    return x;
  }

  Operand arange() {
    bind(positional_.size() == 1 ? Names{"stop"} : Names{"start", "stop", "step"});
    const Expr start = given("start") != nullptr ? evaluator_.integer(need("start")) : 0;
    const i64 step = given("step") != nullptr ? evaluator_.fixed_integer(need("step")) : 1;
    if (step == 0) throw InputError("the step must not be 0");
    Operand positions =
        Tensor{tensors_.arange(-floor_div(start - evaluator_.integer(need("stop")), step))};
    if (step != 1) positions = apply(tensors_, Op::Mul, {positions, Expr(step)});
    return start == 0 ? positions : apply(tensors_, Op::Add, {positions, start});
  }

  Operand reshape() {
    gather_trailing_arguments();
    bind({"x", "shape"});
    const NodeId x = evaluator_.node(need("x"));
    return Tensor{tensors_.reshape(x, evaluator_.integers(need("shape")))};
  }

  Operand transpose() {
    if (written_ == "transpose" && (torch_ || (method_ && positional_.size() == 3))) {
      throw InputError(
          "PyTorch's transpose swaps two axes and NumPy's lists them all; use permute");
    }
    gather_trailing_arguments();
    bind({"x", "axes"});
    const NodeId x = evaluator_.node(need("x"));
    return Tensor{given("axes") != nullptr ? tensors_.transpose(x, fixed_integers(need("axes")))
                                           : reverse_axes(tensors_, x)};
  }

  Operand take_along_axis() {
    bind({"x", "index", "axis"});
    const NodeId x = evaluator_.node(need("x"));
    const NodeId index = evaluator_.node(need("index"));
    if (bound_.contains("axis") && given("axis") == nullptr)
      return Tensor{tensors_.gather(tensors_.reshape(x, {-1}), index, 0)};
    return Tensor{
        tensors_.gather(x, index, tensors_.axis_of(x, evaluator_.fixed_integer(need("axis"))))};
  }

  Evaluator& evaluator_;
  Tensors& tensors_;
  const Syntax& call_;
  std::string written_;
  bool method_ = false;
  bool torch_ = false;
  bool numpy_ = false;
  bool linalg_ = false;
  std::vector<const Syntax*> positional_;
  std::vector<const Syntax*> keywords_;
  std::map<std::string, const Syntax*> bound_;
  Syntax spread_{Kind::Tuple, ""};
};

}  // namespace

Operand call_function(Evaluator& evaluator, const Syntax& call) {
  return Call(evaluator, call).evaluate();
}

NodeId reverse_axes(Tensors& tensors, NodeId x) {
  std::vector<i64> axes(tensors[x].shape.size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  return tensors.transpose(x, axes);
}

}  // namespace redtune
