// Runs a program's statements, which adds their tensors to a Program.
#pragma once

#include <map>
#include <utility>

#include "frontend/object.h"
#include "frontend/syntax.h"

namespace redtune {

/// Gives syntax its meaning, with the names bound so far. Errors are SourceErrors.
class Evaluator {
 public:
  explicit Evaluator(Tensors& tensors) : tensors_(tensors) {}

  void bind(const std::string& name, Object value) {
    names_.insert_or_assign(name, std::move(value));
  }
  const Object* find(const std::string& name) const;
  std::vector<std::string> names() const;
  Tensors& tensors() { return tensors_; }

  void run(const Assignment& statement);
  Object object(const Syntax& syntax);
  /// A number or a tensor.
  Operand value(const Syntax& syntax);
  /// An integer expression over dims.
  Expr integer(const Syntax& syntax);

  /// Whether `syntax` names a library, such as `np` or `torch.linalg`.
  bool is_module(const Syntax& syntax) const;

  /// Notes a spelling that is accepted, but may not mean what its author thinks.
  void warn(const Syntax& at, std::string_view message) {
    const SourceError warning(at.position, "{}", message);
    warnings_.push_back(warning);
  }
  std::vector<SourceError> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  void assign(const Syntax& target, Object value);
  Tuple unpacked(const Object& value);
  Object evaluate(const Syntax& syntax);
  Tuple tuple(const Syntax& syntax);
  Object name(const std::string& name);
  Object member_of_module(const Syntax& syntax);
  Object attribute(const Syntax& syntax);
  Object operation(const Syntax& syntax);
  Object subscript(const Syntax& syntax);
  Object item_of_tuple(const Tuple& tuple, const std::vector<IndexItem>& items);
  Operand member_of_pair(const Tensor& pair, bool indices);
  IndexItem index_item(const Syntax& syntax);

  Tensors& tensors_;
  std::map<std::string, Object> names_;
  std::vector<SourceError> warnings_;
};

}  // namespace redtune
