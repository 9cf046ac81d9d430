#include "frontend/evaluator.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <numbers>

#include "frontend/functions/functions.h"
#include "frontend/names.h"
#include "frontend/reductions.h"
#include "frontend/type_limits.h"
#include "frontend/views.h"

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

Object member_of_tensor(Tensors& tensors, const Operand& x, const std::string& name) {
  if (name == "real" || name == "imag")
    return apply(tensors, name == "real" ? Op::Real : Op::Imag, {x});
  if (name == "dtype") return dtype_of(tensors, x);
  if (name == "device") return None{};
  const NodeId node = as_node(tensors, x);
  if (name == "T") return Tensor{reverse_axes(tensors, node)};
  if (name == "mT") return Tensor{swap_axes(tensors, node, -2, -1)};
  if (name == "shape") return tuple_of(tensors[node].shape);
  if (name == "ndim") return Expr(tensors.rank(node));
  if (name == "size") return product(tensors[node].shape);
  throw InputError(
      "\"{}\" is not a value; a tensor has .T, .mT, .real, .imag, .shape, .ndim, .size and .dtype",
      name);
}

bool is_from_topk(const Tensors& tensors, const Tuple& pair) {
  const Tensor* places = pair.size() == 2 ? pair[1].as<Tensor>() : nullptr;
  return places != nullptr && tensors[places->node].kind == Node::Kind::Top;
}

}  // namespace

const Object* Evaluator::find(const std::string& name) const {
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
    return is_one_of({"linalg", "nn", "functional", "special"}) && is_module(syntax.children[0]);
  return syntax.kind == Kind::Name && find(syntax.text) == nullptr &&
         is_one_of({"np", "numpy", "torch", "nn", "F", "math"});
}

void Evaluator::run(const Assignment& statement) {
  assign(statement.target, object(statement.value));
}

void Evaluator::assign(const Syntax& target, Object value) {
  if (target.kind == Kind::Name) {
    if (target.is_name("None") || target.is_name("True") || target.is_name("False") ||
        target.is_name("..."))
      throw SourceError(target.position, "cannot assign to {}", target.text);
    bind(target.text, std::move(value));
    return;
  }
  const Tuple items = placed_at(target.position, [&] { return unpacked(value); });
  if (items.size() != target.children.size()) {
    throw SourceError(target.position, "there are {} names for {} values", target.children.size(),
                      items.size());
  }
  for (size_t i = 0; i < items.size(); ++i) assign(target.children[i], items[i]);
}

Tuple Evaluator::unpacked(const Object& value) {
  if (const auto* items = value.as<Tuple>()) return *items;
  const auto* tensor = value.as<Tensor>();
  if (tensor == nullptr || !tensor->extreme)
    throw InputError("only a tuple can be unpacked, not {}", describe(tensors_, value));
  const Shape& shape = tensors_[tensor->node].shape;
  if (tensor->extreme->reading == Extreme::Reading::Either && !shape.empty() && shape[0] == 2)
    throw InputError("NumPy would unpack two results, and PyTorch values and indices; write dim=");
  const Operand indices = member_of_pair(*tensor, true);
  return {member_of_pair(*tensor, false), indices};
}

Object Evaluator::object(const Syntax& syntax) {
  return placed_at(syntax.position, [&] { return evaluate(syntax); });
}

Operand Evaluator::value(const Syntax& syntax) {
  return placed_at(syntax.position, [&] { return to_operand(tensors_, evaluate(syntax)); });
}

Expr Evaluator::integer(const Syntax& syntax) {
  return placed_at(syntax.position, [&] { return to_integer(tensors_, evaluate(syntax)); });
}

Object Evaluator::evaluate(const Syntax& syntax) {
  switch (syntax.kind) {
    case Kind::Number: return literal(tensors_, syntax.text);
    case Kind::String: return syntax.text;
    case Kind::Name: return find(syntax.text) != nullptr ? *find(syntax.text) : name(syntax.text);
    case Kind::Attribute: return attribute(syntax);
    case Kind::Unary:
    case Kind::Binary: return operation(syntax);
    case Kind::Call: return call_function(*this, syntax);
    case Kind::Subscript: return subscript(syntax);
    case Kind::Sequence: return tuple(syntax);
    case Kind::Keyword:
    case Kind::Starred:
    case Kind::Slice: break;
  }
  throw InputError("expected a single value here");
}

Tuple Evaluator::tuple(const Syntax& syntax) {
  Tuple all;
  for (const Syntax& child : syntax.children) {
    const Tuple more =
        child.kind == Kind::Starred ? unpacked(object(child.children[0])) : Tuple(1, object(child));
    all.insert(all.end(), more.begin(), more.end());
    all = checked(std::move(all));
  }
  return all;
}

Object Evaluator::name(const std::string& name) {
  if (name == "inf") return Operand(std::numeric_limits<double>::infinity());
  if (name == "nan") return Operand(std::numeric_limits<double>::quiet_NaN());
  if (name == "True" || name == "False")
    return Tensor{tensors_.integer(DType::Bool, name == "True" ? 1 : 0)};
  if (name == "None") return None{};
  if (name == "...") throw InputError("expected a value, not {}", name);
  // Python's own types, as both libraries read them.
  if (name == "float" || name == "int") return name == "float" ? DType::F64 : DType::I64;
  if (const std::optional<DType> type = dtype_spelled(name)) return *type;
  throw InputError("unknown name \"{}\"{}", name, suggestion(name, names()));
}

Object Evaluator::member_of_module(const Syntax& syntax) {
  const std::string& member = syntax.text;
  if (member == "pi" || member == "e")
    return Operand(member == "e" ? std::numbers::e : std::numbers::pi);
  if (member == "newaxis") return None{};
  if (syntax.children[0].is_name("torch") && (member == "float" || member == "int"))
    return member == "float" ? DType::F32 : DType::I32;
  return name(member);
}

Object Evaluator::attribute(const Syntax& syntax) {
  if (is_module(syntax.children[0])) return member_of_module(syntax);
  const Object x = object(syntax.children[0]);
  if (const auto* limits = x.as<TypeLimits>()) return limit_of(limits->type, syntax.text);
  if (syntax.text == "values" || syntax.text == "indices") {
    const bool indices = syntax.text == "indices";
    if (const auto* tensor = x.as<Tensor>(); tensor != nullptr && tensor->extreme)
      return member_of_pair(*tensor, indices);
    if (const auto* pair = x.as<Tuple>(); pair != nullptr && is_from_topk(tensors_, *pair))
      return (*pair)[indices ? 1 : 0];
  }
  return with_dtype_of(tensors_, member_of_tensor(tensors_, to_operand(tensors_, x), syntax.text),
                       Tuple(1, x));
}

Object Evaluator::operation(const Syntax& syntax) {
  Tuple given;
  for (const Syntax& child : syntax.children) given.push_back(object(child));
  std::string symbol = syntax.text;
  if (symbol == "+" && given.size() == 2 && given[0].as<Tuple>() != nullptr &&
      given[1].as<Tuple>() != nullptr) {
    Tuple joined = items_of(given[0]);
    std::ranges::copy(items_of(given[1]), std::back_inserter(joined));
    return checked(std::move(joined));
  }
  std::vector<Operand> operands;
  for (size_t i = 0; i < given.size(); ++i) {
    operands.push_back(
        placed_at(syntax.children[i].position, [&] { return to_operand(tensors_, given[i]); }));
  }
  if (symbol == "+" && operands.size() == 1) return operands[0];
  if (symbol == ">" || symbol == ">=") {
    symbol[0] = '<';
    std::swap(operands[0], operands[1]);
  }
  const Op op = operands.size() == 2 ? *std::ranges::find(every<Op>(), symbol, symbol_of)
                : symbol == "-"      ? Op::Neg
                                     : Op::Not;
  return with_dtype_of(tensors_, apply(tensors_, op, operands), given);
}

Object Evaluator::subscript(const Syntax& syntax) {
  if (syntax.children.size() == 1) throw InputError("expected an index");
  const Object x = object(syntax.children[0]);
  std::vector<IndexItem> items;
  for (const Syntax& child : std::span(syntax.children).subspan(1))
    items.push_back(placed_at(child.position, [&] { return index_item(child); }));
  if (const auto* tuple = x.as<Tuple>()) return item_of_tuple(*tuple, items);

  const auto* tensor = x.as<Tensor>();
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
  const NodeId base = as_node(tensors_, to_operand(tensors_, x));
  return with_dtype_of(tensors_, Tensor{index_with_tensors(tensors_, base, items)}, Tuple(1, x));
}

Object Evaluator::item_of_tuple(const Tuple& tuple, const std::vector<IndexItem>& items) {
  const IndexItem& item = items[0];
  const bool is_slice = item.kind == IndexItem::Kind::Slice && !item.tensor;
  if (items.size() > 1 || (!is_slice && item.kind != IndexItem::Kind::Position))
    throw InputError("a tuple takes one integer or slice");
  const i64 size = std::ssize(tuple);
  if (!is_slice) {
    const i64 place = to_fixed_integer(tensors_, item.start.value_or(0));
    if (place < -size || place >= size)
      throw InputError("a tuple of {} has no item {}", size, place);
    return tuple[place < 0 ? place + size : place];
  }
  const auto [start, count] = tensors_.slice(item, size);
  Tuple part;
  for (i64 i = 0; i < to_fixed_integer(tensors_, count); ++i)
    part.push_back(tuple[to_fixed_integer(tensors_, start) + i * item.step]);
  return part;
}

Operand Evaluator::member_of_pair(const Tensor& pair, bool indices) {
  if (!indices) return Tensor{pair.node, {}, pair.dtype};
  const Extreme& call = *pair.extreme;
  return Tensor{build_reduction(
      tensors_, {call.is_max ? "argmax" : "argmin", call.operand, {call.axis}, call.keepdims})};
}

IndexItem Evaluator::index_item(const Syntax& syntax) {
  if (syntax.is_name("None")) return {IndexItem::Kind::NewAxis};
  if (syntax.is_name("...")) return {IndexItem::Kind::Ellipsis};
  if (syntax.kind == Kind::Slice) {
    const auto bound = [&](const Syntax& s) {
      return s.is_name("None") ? std::nullopt : std::optional(integer(s));
    };
    IndexItem item;
    item.start = bound(syntax.children[0]);
    item.stop = bound(syntax.children[1]);
    item.step = to_fixed_integer(tensors_, bound(syntax.children[2]).value_or(1));
    return item;
  }
  const Object index = object(syntax);
  if (index.as<None>() != nullptr) return {IndexItem::Kind::NewAxis};
  // To Python, a tuple in round brackets is several indices, and only a list is one.
  const bool is_list = syntax.kind == Kind::Sequence && syntax.text == "[";
  if (index.as<Tensor>() == nullptr && !is_list)
    return {IndexItem::Kind::Position, to_integer(tensors_, index)};
  const NodeId positions = to_tensor(tensors_, index);
  if (tensors_[positions].type == DType::Bool)
    throw InputError("a mask as an index would give a shape that depends on data; use where");
  if (tensors_[positions].type == DType::U8)
    warn(syntax, "these are positions, as in NumPy, where PyTorch would read a mask; cast them");
  return {.tensor = positions};
}

}  // namespace redtune
