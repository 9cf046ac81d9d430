// One call in a program: how it was spelled, and its arguments by their parameters' names.
#pragma once

#include "frontend/evaluator.h"

namespace redtune {

/// The ways to write a call, as bits of a set.
enum Spelled : std::uint8_t {
  kBare = 1,         ///< `f(x)` and `math.f(x)`, which have NumPy's meaning.
  kNumPy = 2,        ///< `np.f(x)`.
  kTorch = 4,        ///< `torch.f(x)` and `F.f(x)`.
  kMethod = 8,       ///< `x.f()`, which could be either library's.
  kFunctional = 16,  ///< Beside kTorch for `F.f(x)`, whose arguments may differ from `torch.f`'s.
};

/// The name under which a function or a parameter is listed, such as `axis` for `dim`.
std::string usual_name(const std::string& name);

/// An argument is evaluated when it is first asked for. So the order of a program's operations,
/// which stored configs rely on, follows the parameters and not the order of writing.
class FunctionCall {
 public:
  using Names = std::vector<std::string>;

  FunctionCall(Evaluator& evaluator, const Syntax& call);

  Tensors& tensors() { return evaluator_.tensors(); }
  const std::string& written() const { return written_; }
  /// Whether it was written in one of these `ways`.
  bool is(int ways) const { return (spelled_ & ways) != 0; }
  /// Whether `module` stands before the name, as `linalg` does in `np.linalg.norm`.
  bool is_from(std::string_view module) const;
  /// The names of the named arguments, as written.
  Names keywords() const;
  bool has_keyword(std::string_view word) const;
  size_t positional_count() const { return positional_.size(); }
  /// The argument without a name at `place`, where a method's tensor has place 0.
  const Object& positional(size_t place) { return evaluated(positional_.at(place)); }
  /// Whether there is one at `place`, and it is the word True or False.
  bool has_flag_at(size_t place) const;
  /// Whether the one at `place` is a call of a function of this name.
  bool has_call_at(size_t place, std::string_view name) const;
  void warn(std::string_view message) { evaluator_.warn(call_, message); }

  /// Lets a tuple be spread out after the first argument, as in `x.reshape(2, 3)`.
  void gather_trailing_arguments();
  /// Makes a tuple of the arguments from `first` on, if there are several.
  void gather_from(size_t first);
  /// Matches the arguments to `parameters`, of which the last `named_only` need their names.
  void bind(const Names& parameters, size_t named_only = 0);

  /// Whether it was given at all, and whether it was given and is not None.
  bool mentions(const std::string& name) const { return bound_.contains(name); }
  bool has(const std::string& name) const;

  // Each of these needs its argument, and points at it if it is of another kind.
  const Object& object(const std::string& name);
  Operand value(const std::string& name);
  NodeId node(const std::string& name);
  Expr integer(const std::string& name);
  i64 fixed_integer(const std::string& name);
  /// A tuple of integers, or a single one.
  Shape integers(const std::string& name);
  std::vector<i64> fixed_integers(const std::string& name);
  double number(const std::string& name);
  std::string text(const std::string& name);
  DType type(const std::string& name);

  /// False if it is left out.
  bool flag(const std::string& name);
  /// The axis of `x` that the argument names, or else `otherwise`, counted from the front.
  int axis(NodeId x, const std::string& name = "axis", std::optional<i64> otherwise = {});
  /// Those that the argument names, sorted; all of them if it is left out.
  std::vector<int> axes(NodeId x, const std::string& name = "axis");
  /// For a call that is PyTorch's, to which no axes are all axes.
  void refuse_empty_dim();

  /// Runs `read` on an argument, and places its errors there.
  template <class Read>
  auto reading(const std::string& name, Read read) {
    const Object& given = object(name);
    return placed_at(arguments_[bound_.at(name)].position, [&] { return read(given); });
  }

  /// Those arguments that have been evaluated.
  Tuple evaluated_arguments() const;

 private:
  struct Given {
    size_t position = 0;
    const Syntax* syntax = nullptr;  ///< Null for one that is no expression by itself.
    std::optional<Object> object = {};
  };

  void read_callee();
  void add_argument(const Syntax& syntax);
  size_t add(Given given);
  const Object& evaluated(size_t number);

  Evaluator& evaluator_;
  const Syntax& call_;
  std::string written_;
  int spelled_ = kBare;
  std::vector<Given> arguments_;
  // These hold places in `arguments_`.
  std::vector<size_t> positional_;
  std::vector<std::pair<std::string, size_t>> keywords_;
  std::map<std::string, size_t> bound_;
};

}  // namespace redtune
