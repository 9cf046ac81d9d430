#pragma once

#include <map>
#include <utility>

#include "frontend/arithmetic.h"
#include "frontend/syntax.h"

namespace redtune {

/// Gives syntax its meaning, with the names bound so far. Errors are SourceErrors.
class Evaluator {
 public:
  explicit Evaluator(Tensors& tensors) : tensors_(tensors) {}

  void bind(const std::string& name, Operand value) {
    names_.insert_or_assign(name, std::move(value));
  }
  const Operand* find(const std::string& name) const;
  std::vector<std::string> names() const;
  Tensors& tensors() { return tensors_; }

  Operand value(const Syntax& syntax);
  NodeId node(const Syntax& syntax) { return as_node(tensors_, value(syntax)); }
  /// An integer expression over dims.
  Expr integer(const Syntax& syntax);
  /// A tuple of them, a single one, or `x.shape`.
  Shape integers(const Syntax& syntax);
  /// An integer that does not depend on dims.
  i64 fixed_integer(const Syntax& syntax);
  double number(const Syntax& syntax);

  /// Whether `syntax` names a library, such as `np` or `torch.linalg`.
  bool is_module(const Syntax& syntax) const;

  /// Notes a spelling that is accepted, but may not mean what its author thinks.
  void warn(const Syntax& at, std::string_view message) {
    const SourceError warning(at.position, "{}", message);
    warnings_.push_back(warning);
  }
  std::vector<SourceError> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  Operand evaluate(const Syntax& syntax);
  Operand name(const std::string& name);
  Operand attribute(const Syntax& syntax);
  Operand binary(const Syntax& syntax);
  Operand subscript(const Syntax& syntax);
  Operand member_of_pair(const Tensor& pair, bool indices);
  IndexItem index_item(const Syntax& syntax);

  Tensors& tensors_;
  std::map<std::string, Operand> names_;
  std::vector<SourceError> warnings_;
};

}  // namespace redtune
