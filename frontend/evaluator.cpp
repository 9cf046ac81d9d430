#include "frontend/evaluator.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <numbers>

#include "frontend/functions.h"
#include "frontend/names.h"
#include "frontend/reductions.h"

namespace redtune {
namespace {

using Kind = Syntax::Kind;

Operand literal(Tensors& tensors, const std::string& written) {
  std::string text = written;
  std::erase(text, '_');
  const bool imaginary = text.back() == 'j' || text.back() == 'J';
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  const char* begin = text.data() + (hexadecimal ? 2 : 0);
  const char* end = text.data() + text.size() - (imaginary ? 1 : 0);
  const bool whole = !imaginary && (hexadecimal || text.find_first_of(".eE") == std::string::npos);
  i64 integer = 0;
  double real = 0;
  const auto [stop, error] = whole ? std::from_chars(begin, end, integer, hexadecimal ? 16 : 10)
                                   : std::from_chars(begin, end, real);
  if (error == std::errc::result_out_of_range)
    throw InputError("{} does not fit in {}", written, whole ? "i64" : "f64");
  if (error != std::errc() || stop != end) throw InputError("`{}` is not a number", written);
  if (imaginary)
    return Adaptable{tensors.constant(DType::C64, {.im = real}),
                     tensors.constant(DType::C128, {.im = real})};
  return whole ? Operand(Expr(integer)) : Operand(real);
}

bool is_shape_attribute(const Syntax& syntax) {
  return syntax.kind == Kind::Attribute && syntax.text == "shape";
}

}  // namespace

const Operand* Evaluator::find(const std::string& name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? nullptr : &found->second;
}

std::vector<std::string> Evaluator::names() const {
  std::vector<std::string> all;
  for (const auto& [name, value] : names_) all.push_back(name);
  return all;
}

bool Evaluator::is_module(const Syntax& syntax) const {
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, syntax.text) > 0;
  };
  if (syntax.kind == Kind::Attribute)
    return is_one_of({"linalg", "nn", "functional"}) && is_module(syntax.children[0]);
  return syntax.kind == Kind::Name && find(syntax.text) == nullptr &&
         is_one_of({"np", "numpy", "torch", "F", "math"});
}

Operand Evaluator::value(const Syntax& syntax) {
  try {
    return evaluate(syntax);
  } catch (const SourceError&) {
    throw;
  } catch (const InputError& error) {
    throw SourceError(syntax.position, "{}", error.what());
  }
}

Expr Evaluator::integer(const Syntax& syntax) {
  const Operand given = value(syntax);
  if (const auto* e = std::get_if<Expr>(&given)) return *e;
  throw SourceError(syntax.position, "expected an integer or an expression over dims, not {}",
                    tensors_.describe(as_node(tensors_, given)));
}

Shape Evaluator::integers(const Syntax& syntax) {
  if (is_shape_attribute(syntax)) return tensors_[node(syntax.children[0])].shape;
  if (syntax.kind != Kind::Tuple) return {integer(syntax)};
  Shape all;
  for (const Syntax& child : syntax.children) all.push_back(integer(child));
  return all;
}

i64 Evaluator::fixed_integer(const Syntax& syntax) {
  const Expr e = integer(syntax);
  if (!e.is_constant()) throw SourceError(syntax.position, "this integer must not depend on dims");
  return e.constant_term();
}

double Evaluator::number(const Syntax& syntax) {
  const Operand given = value(syntax);
  const auto* real = std::get_if<double>(&given);
  return real != nullptr ? *real : static_cast<double>(fixed_integer(syntax));
}

Operand Evaluator::evaluate(const Syntax& syntax) {
  switch (syntax.kind) {
    case Kind::Number: return literal(tensors_, syntax.text);
    case Kind::Name: return find(syntax.text) != nullptr ? *find(syntax.text) : name(syntax.text);
    case Kind::Attribute: return attribute(syntax);
    case Kind::Binary: return binary(syntax);
    case Kind::Call: return call_function(*this, syntax);
    case Kind::Subscript: return subscript(syntax);
    case Kind::Unary: {
      const Operand x = value(syntax.children[0]);
      return syntax.text == "+" ? x : apply(tensors_, syntax.text == "-" ? Op::Neg : Op::Not, {x});
    }
    case Kind::Keyword:
    case Kind::Slice:
    case Kind::Tuple: break;
  }
  throw InputError("expected a single value here");
}

Operand Evaluator::name(const std::string& name) {
  if (name == "inf") return std::numeric_limits<double>::infinity();
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (name == "True" || name == "False")
    return Tensor{tensors_.integer(DType::Bool, name == "True" ? 1 : 0)};
  if (name == "None" || name == "...") throw InputError("expected a value, not {}", name);
  throw InputError("unknown name \"{}\"{}", name, suggestion(name, names()));
}

Operand Evaluator::attribute(const Syntax& syntax) {
  if (is_module(syntax.children[0])) {
    if (syntax.text == "pi") return std::numbers::pi;
    return syntax.text == "e" ? std::numbers::e : name(syntax.text);
  }
  const Operand x = value(syntax.children[0]);
  const auto* tensor = std::get_if<Tensor>(&x);
  if (tensor != nullptr && tensor->extreme && (syntax.text == "values" || syntax.text == "indices"))
    return member_of_pair(*tensor, syntax.text == "indices");
  if (syntax.text == "real" || syntax.text == "imag")
    return apply(tensors_, syntax.text == "real" ? Op::Real : Op::Imag, {x});
  if (syntax.text == "T") return Tensor{reverse_axes(tensors_, as_node(tensors_, x))};
  throw InputError("\"{}\" is not a value; a tensor has .T, .real, .imag and .shape[axis]",
                   syntax.text);
}

Operand Evaluator::binary(const Syntax& syntax) {
  std::vector<Operand> operands = {value(syntax.children[0]), value(syntax.children[1])};
  std::string symbol = syntax.text;
  if (symbol[0] == '>') {
    symbol[0] = '<';
    std::swap(operands[0], operands[1]);
  }
  return apply(tensors_, *std::ranges::find(every<Op>(), symbol, symbol_of), operands);
}

Operand Evaluator::subscript(const Syntax& syntax) {
  const Syntax& base = syntax.children[0];
  if (syntax.children.size() == 1) throw InputError("expected an index");
  if (is_shape_attribute(base) && syntax.children.size() == 2) {
    const NodeId x = node(base.children[0]);
    return tensors_[x].shape[tensors_.axis_of(x, fixed_integer(syntax.children[1]))];
  }
  const Operand x = value(base);
  std::vector<IndexItem> items;
  for (const Syntax& child : std::span(syntax.children).subspan(1))
    items.push_back(index_item(child));

  const auto* tensor = std::get_if<Tensor>(&x);
  const Expr place = items[0].start.value_or(0);
  if (tensor != nullptr && tensor->extreme && items.size() == 1 &&
      items[0].kind == IndexItem::Kind::Position && place.is_constant() &&
      Range{-2, 1}.contains(place.constant_term())) {
    if (tensor->extreme->reading != Extreme::Reading::Either)
      return member_of_pair(*tensor, place.constant_term() % 2 != 0);
    warn(syntax,
         "this indexes the result, as in NumPy; for what PyTorch would give, write .values or "
         ".indices");
  }
  return Tensor{tensors_.subscript(as_node(tensors_, x), items)};
}

Operand Evaluator::member_of_pair(const Tensor& pair, bool indices) {
  if (!indices) return Tensor{pair.node};
  const Extreme& call = *pair.extreme;
  return Tensor{build_reduction(
      tensors_, {call.is_max ? "argmax" : "argmin", call.operand, {call.axis}, call.keepdims})};
}

IndexItem Evaluator::index_item(const Syntax& syntax) {
  const bool newaxis =
      syntax.kind == Kind::Attribute && syntax.text == "newaxis" && is_module(syntax.children[0]);
  if (syntax.is_name("None") || newaxis) return {IndexItem::Kind::NewAxis};
  if (syntax.is_name("...")) return {IndexItem::Kind::Ellipsis};
  if (syntax.kind != Kind::Slice) return {IndexItem::Kind::Position, integer(syntax)};
  const auto bound = [&](const Syntax& s) {
    return s.is_name("None") ? std::nullopt : std::optional(integer(s));
  };
  const Syntax& step = syntax.children[2];
  return {IndexItem::Kind::Slice, bound(syntax.children[0]), bound(syntax.children[1]),
          step.is_name("None") ? 1 : fixed_integer(step)};
}

}  // namespace redtune
