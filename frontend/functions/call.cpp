#include "frontend/functions/call.h"

#include <algorithm>
#include <numeric>

#include "frontend/names.h"

namespace redtune {

std::string usual_name(const std::string& name) {
  static const std::map<std::string, std::string> kSynonyms = {
      // Functions.
      {"absolute", "abs"},
      {"amax", "max"},
      {"amin", "min"},
      {"arctanh", "atanh"},
      {"as_tensor", "array"},
      {"asarray", "array"},
      {"astype", "to"},
      {"cat", "concatenate"},
      {"clamp", "clip"},
      {"concat", "concatenate"},
      {"expand_dims", "unsqueeze"},
      {"expit", "sigmoid"},
      {"fix", "trunc"},
      {"matmul", "dot"},
      {"mv", "dot"},
      {"movedim", "moveaxis"},
      {"permute", "transpose"},
      {"ravel", "flatten"},
      {"swapdims", "swapaxes"},
      {"take_along_dim", "take_along_axis"},
      {"tensor", "array"},
      {"vector_norm", "norm"},
      // Parameters.
      {"a_max", "max"},
      {"a_min", "min"},
      {"arrays", "tensors"},
      {"correction", "ddof"},
      {"dim", "axis"},
      {"dims", "axes"},
      {"exponent", "y"},
      {"indices", "index"},
      {"input", "x"},
      {"keepdim", "keepdims"},
      {"other", "y"},
      {"p", "ord"},
      {"pad_width", "widths"},
      {"split_size", "sections"},
      {"split_size_or_sections", "sections"}};
  const auto found = kSynonyms.find(name);
  return found == kSynonyms.end() ? name : found->second;
}

FunctionCall::FunctionCall(Evaluator& evaluator, const Syntax& call)
    : evaluator_(evaluator), call_(call), written_(call.children[0].text) {
  read_callee();
  for (const Syntax& argument : std::span(call.children).subspan(1)) add_argument(argument);
}

void FunctionCall::read_callee() {
  const Syntax& callee = call_.children[0];
  if (callee.kind == Syntax::Kind::Name) return;
  if (callee.kind != Syntax::Kind::Attribute) throw InputError("this is not a function");
  const Syntax& owner = callee.children[0];
  if (evaluator_.is_module(owner)) {
    if (is_from("F") || is_from("functional"))
      spelled_ = kTorch | kFunctional;
    else if (!is_from("math"))
      spelled_ = is_from("torch") || is_from("nn") ? kTorch : kNumPy;
    return;
  }
  spelled_ = kMethod;
  positional_.push_back(add({owner.position, &owner}));
  // A library that is unknown must be named as such, and not counted as an argument.
  if (owner.kind == Syntax::Kind::Name) positional(0);
}

void FunctionCall::add_argument(const Syntax& syntax) {
  if (syntax.kind == Syntax::Kind::Keyword) {
    // These change no value.
    if (syntax.text == "device" ||
        (syntax.text == "inplace" && syntax.children[0].is_name("False")))
      return;
    keywords_.emplace_back(syntax.text, add({syntax.position, syntax.children.data()}));
  } else if (!keywords_.empty()) {
    throw SourceError(syntax.position, "an argument without a name cannot follow a named one");
  } else if (syntax.kind == Syntax::Kind::Starred) {
    const Object spread = evaluator_.object(syntax.children[0]);
    if (spread.as<Tuple>() == nullptr) throw SourceError(syntax.position, "`*` spreads a tuple");
    for (const Object& item : items_of(spread))
      positional_.push_back(add({syntax.position, nullptr, item}));
  } else {
    positional_.push_back(add({syntax.position, &syntax}));
  }
}

size_t FunctionCall::add(Given given) {
  arguments_.push_back(std::move(given));
  return arguments_.size() - 1;
}

const Object& FunctionCall::evaluated(size_t number) {
  Given& given = arguments_[number];
  return given.object ? *given.object : given.object.emplace(evaluator_.object(*given.syntax));
}

bool FunctionCall::is_from(std::string_view module) const {
  if (spelled_ == kMethod) return false;
  for (const Syntax* part = call_.children.data(); part->kind == Syntax::Kind::Attribute;) {
    part = part->children.data();
    if (part->text == module) return true;
  }
  return false;
}

FunctionCall::Names FunctionCall::keywords() const {
  Names words;
  for (const auto& [word, number] : keywords_) words.push_back(word);
  return words;
}

bool FunctionCall::has_keyword(std::string_view word) const {
  return std::ranges::any_of(keywords_, [&](const auto& keyword) { return keyword.first == word; });
}

bool FunctionCall::has_flag_at(size_t place) const {
  const Syntax* syntax =
      place < positional_.size() ? arguments_[positional_[place]].syntax : nullptr;
  return syntax != nullptr && (syntax->is_name("True") || syntax->is_name("False"));
}

bool FunctionCall::has_call_at(size_t place, std::string_view name) const {
  const Syntax* syntax = arguments_[positional_.at(place)].syntax;
  return syntax != nullptr && syntax->kind == Syntax::Kind::Call &&
         syntax->children[0].text == name;
}

void FunctionCall::gather_trailing_arguments() {
  if (spelled_ == kMethod) gather_from(1);
}

void FunctionCall::gather_from(size_t first) {
  if (positional_.size() <= first + 1) return;
  positional(0);  // It comes first in the order of evaluation.
  Tuple items;
  for (size_t place = first; place < positional_.size(); ++place)
    items.push_back(positional(place));
  positional_[first] =
      add({arguments_[positional_[first]].position, nullptr, checked(std::move(items))});
  positional_.resize(first + 1);
}

void FunctionCall::bind(const Names& parameters, size_t named_only) {
  const size_t most = parameters.size() - named_only;
  if (positional_.size() > most) {
    throw SourceError(arguments_[positional_[most]].position, "{} takes at most {} without a name",
                      written_, most == 1 ? "1 argument" : fmt::format("{} arguments", most));
  }
  for (size_t i = 0; i < positional_.size(); ++i) bound_[parameters[i]] = positional_[i];
  for (const auto& [word, number] : keywords_) {
    const std::string name = usual_name(word);
    const size_t position = arguments_[number].position;
    if (std::ranges::count(parameters, name) == 0) {
      throw SourceError(position, "{} has no argument \"{}\"{}", written_, word,
                        suggestion(word, parameters));
    }
    if (!bound_.emplace(name, number).second)
      throw SourceError(position, "\"{}\" is given twice", name);
  }
}

bool FunctionCall::has(const std::string& name) const {
  if (!mentions(name)) return false;
  const Given& given = arguments_[bound_.at(name)];
  if (given.object) return given.object->as<None>() == nullptr;
  if (given.syntax->kind == Syntax::Kind::Attribute) return given.syntax->text != "device";
  if (given.syntax->kind != Syntax::Kind::Name) return true;
  const Object* named = evaluator_.find(given.syntax->text);
  return !given.syntax->is_name("None") && (named == nullptr || named->as<None>() == nullptr);
}

const Object& FunctionCall::object(const std::string& name) {
  if (!has(name)) throw InputError("{} needs its argument \"{}\"", written_, name);
  return evaluated(bound_.at(name));
}

Operand FunctionCall::value(const std::string& name) {
  return reading(name, [&](const Object& x) { return to_operand(tensors(), x); });
}

NodeId FunctionCall::node(const std::string& name) { return as_node(tensors(), value(name)); }

Expr FunctionCall::integer(const std::string& name) {
  return reading(name, [&](const Object& x) { return to_integer(tensors(), x); });
}

i64 FunctionCall::fixed_integer(const std::string& name) {
  return reading(name, [&](const Object& x) { return to_fixed_integer(tensors(), x); });
}

Shape FunctionCall::integers(const std::string& name) {
  return reading(name, [&](const Object& x) {
    Shape all;
    for (const Object& item : items_of(x)) all.push_back(to_integer(tensors(), item));
    return all;
  });
}

std::vector<i64> FunctionCall::fixed_integers(const std::string& name) {
  return reading(name, [&](const Object& x) {
    std::vector<i64> all;
    for (const Object& item : items_of(x)) all.push_back(to_fixed_integer(tensors(), item));
    return all;
  });
}

double FunctionCall::number(const std::string& name) {
  const auto* real = object(name).as<double>();
  return real != nullptr ? *real : static_cast<double>(fixed_integer(name));
}

std::string FunctionCall::text(const std::string& name) {
  return reading(name, [&](const Object& x) {
    if (const auto* text = x.as<std::string>()) return *text;
    throw InputError("expected a string, not {}", describe(tensors(), x));
  });
}

DType FunctionCall::type(const std::string& name) {
  return reading(name, [&](const Object& x) {
    if (const auto* type = x.as<DType>()) return *type;
    const auto* text = x.as<std::string>();
    if (text != nullptr && *text != "bool" && dtype_named(*text))
      throw InputError("in a string such as '{}', NumPy counts bytes; drop the quotes", *text);
    if (const std::optional<DType> type = text != nullptr ? dtype_spelled(*text) : std::nullopt)
      return *type;
    throw InputError("expected a type, not {}", describe(tensors(), x));
  });
}

bool FunctionCall::flag(const std::string& name) {
  if (!has(name)) return false;
  if (const auto* tensor = object(name).as<Tensor>()) {
    const Node& node = tensors()[tensor->node];
    if (node.kind == Node::Kind::Constant && node.type == DType::Bool && node.shape.empty())
      return node.literal.whole != 0;
  }
  return fixed_integer(name) != 0;
}

int FunctionCall::axis(NodeId x, const std::string& name, std::optional<i64> otherwise) {
  return tensors().axis_of(x, !has(name) && otherwise ? *otherwise : fixed_integer(name));
}

std::vector<int> FunctionCall::axes(NodeId x, const std::string& name) {
  std::vector<int> axes(has(name) ? 0 : tensors().rank(x));
  std::iota(axes.begin(), axes.end(), 0);
  if (!has(name)) return axes;
  for (const i64 axis : fixed_integers(name)) axes.push_back(tensors().axis_of(x, axis));
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end())
    throw SourceError(arguments_[bound_.at(name)].position, "an axis is named twice");
  return axes;
}

void FunctionCall::refuse_empty_dim() {
  if (has("axis") && items_of(object("axis")).empty())
    throw InputError("PyTorch reads an empty dim as all dims; leave it out or name them");
}

Tuple FunctionCall::evaluated_arguments() const {
  Tuple all;
  for (const Given& given : arguments_) {
    if (given.object) all.push_back(*given.object);
  }
  return all;
}

}  // namespace redtune
