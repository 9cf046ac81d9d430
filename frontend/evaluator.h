#pragma once

#include <map>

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

 private:
  Operand evaluate(const Syntax& syntax);
  Operand name(const std::string& name);
  Operand attribute(const Syntax& syntax);
  Operand binary(const Syntax& syntax);
  Operand subscript(const Syntax& syntax);
  IndexItem index_item(const Syntax& syntax);

  Tensors& tensors_;
  std::map<std::string, Operand> names_;
};

}  // namespace redtune
