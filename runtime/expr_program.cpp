#include "runtime/expr_program.h"

#include <algorithm>

#include "support/error.h"

namespace redtune {

int ExprProgram::append(Step step) {
  if (steps_.size() == kCapacity)
    throw InputError("the expressions over dims take more than {} steps to evaluate", kCapacity);
  steps_.push_back(step);
  return static_cast<int>(steps_.size()) - 1;
}

int ExprProgram::add(const Atom& atom) {
  if (atom.kind == Atom::Kind::Dim) return append({Code::Dim, atom.id});
  const int a = add(atom.a);
  if (atom.kind == Atom::Kind::Div && atom.b.is_constant() &&
      is_power_of_two(atom.b.constant_term())) {
    return append({Code::Shift, a, 0, std::countr_zero(static_cast<u64>(atom.b.constant_term()))});
  }
  const int b = add(atom.b);
  return append({atom.kind == Atom::Kind::Div   ? Code::Divide
                 : atom.kind == Atom::Kind::Min ? Code::Min
                                                : Code::Max,
                 a, b});
}

int ExprProgram::add_product(std::span<const Atom> factors) {
  int slot = add(Expr(factors[0]));
  for (const Atom& factor : factors.subspan(1))
    slot = append({Code::Multiply, slot, add(Expr(factor))});
  return slot;
}

int ExprProgram::add(const Expr& e) {
  if (const auto found = slots_.find(e); found != slots_.end()) return found->second;
  if (const Atom* atom = e.as_atom()) return slots_[e] = add(*atom);
  int slot = e.is_constant() ? append({Code::Constant, 0, 0, e.constant_term()})
                             : add(Expr(e.constant_term()));
  for (const Term& term : e.terms())
    slot = append({Code::AddScaled, slot, add_product(term.factors), term.coefficient});
  return slots_[e] = slot;
}

bool ExprProgram::run(const i64* dims, Slots& slots) const {
  bool overflow = false;
  i64* result = slots.data();
  for (const Step& step : steps_) {
    switch (step.code) {
      case Code::Dim: *result = dims[step.a]; break;
      case Code::Constant: *result = step.number; break;
      case Code::AddScaled:
        overflow |= __builtin_mul_overflow(slots[step.b], step.number, result);
        overflow |= __builtin_add_overflow(slots[step.a], *result, result);
        break;
      case Code::Multiply:
        overflow |= __builtin_mul_overflow(slots[step.a], slots[step.b], result);
        break;
      case Code::Divide: *result = floor_div(slots[step.a], slots[step.b]); break;
      case Code::Shift: *result = slots[step.a] >> step.number; break;
      case Code::Min: *result = std::min(slots[step.a], slots[step.b]); break;
      case Code::Max: *result = std::max(slots[step.a], slots[step.b]); break;
    }
    ++result;
  }
  return !overflow;
}

}  // namespace redtune
