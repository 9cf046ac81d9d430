#include "frontend/functions/functions.h"

#include <algorithm>

#include "frontend/functions/tables.h"
#include "frontend/names.h"

namespace redtune {
namespace {

std::string_view name_of(const Definition& definition) {
  return definition.head.substr(0, definition.head.find('('));
}

const std::vector<Builtin>& builtins() {
  static const std::vector<Builtin> kAll = [] {
    std::vector<Builtin> all;
    for (const std::span<const Builtin> table :
         {reduction_builtins(), shape_builtins(), indexing_builtins(), value_builtins()})
      all.insert(all.end(), table.begin(), table.end());
    return all;
  }();
  return kAll;
}

/// Jobs for release 1 may both define and call these names. Any other is hidden by its definition.
bool is_never_hidden(const std::string& name) {
  constexpr std::string_view kFirstRelease =
      "sum mean prod max min amax amin argmax argmin any all var std norm vector_norm logsumexp "
      "softmax log_softmax where abs absolute exp exp2 log log2 log1p sqrt rsqrt tanh sigmoid relu "
      "erf floor ceil rint maximum minimum clip clamp isnan isinf real imag conj arange reshape "
      "transpose permute take_along_axis take_along_dim";
  const std::optional<DType> type = dtype_spelled(name);
  return type ? is_in_version_1(*type) : has_word(kFirstRelease, name);
}

[[noreturn]] void refuse(const FunctionCall& call, const std::string& name) {
  if (const std::optional<std::string_view> reason = reason_for_lacking(name))
    throw InputError("\"{}\" is not supported{}{}", call.written(), reason->empty() ? "" : ": ",
                     *reason);
  std::vector<std::string> known = dtype_names();
  for (const Builtin& builtin : builtins()) known.emplace_back(builtin.name);
  for (const Op op : every<Op>()) {
    if (traits_of(op).parameters > 0) known.emplace_back(redtune::name_of(op));
  }
  for (const Definition& definition : definitions()) known.emplace_back(name_of(definition));
  std::erase_if(known, [](const std::string& each) { return each[0] == '_'; });
  if (std::ranges::count(known, name) > 0)
    throw InputError(
        "\"{}\" is not supported in this spelling, which means something else in its library",
        name);
  if (name.ends_with('_') &&
      std::ranges::count(known, usual_name(name.substr(0, name.size() - 1))) > 0)
    throw InputError("\"{}\" is not supported: a program changes no tensor; drop the `_`", name);
  throw InputError("unknown function \"{}\"{}", call.written(), suggestion(call.written(), known));
}

/// A scope that holds the arguments of `call`, and defaults in place of those left out or None.
Evaluator scope_of(FunctionCall& call, const Syntax& head) {
  std::vector<Syntax> parameters(head.children.begin() + 1, head.children.end());
  auto named_only = std::ranges::find(parameters, Syntax::Kind::Starred, &Syntax::kind);
  if (named_only != parameters.end() && named_only->children[0].is_name("_")) {
    named_only = parameters.erase(named_only);
  } else if (named_only != parameters.end()) {
    call.gather_from(named_only - parameters.begin());
    *named_only = Syntax(named_only->children[0]);
    ++named_only;
  }
  FunctionCall::Names names;
  for (const Syntax& parameter : parameters) names.push_back(parameter.text);
  call.bind(names, parameters.end() - named_only);
  if (call.is(kTorch | kMethod)) call.refuse_empty_dim();
  Evaluator scope(call.tensors());
  for (const Syntax& parameter : parameters) {
    const std::string& name = parameter.text;
    if (name == "axis" && call.mentions(name) && !call.has(name))
      scope.bind(name, None{});  // It stands for all axes, whatever the default is.
    else if (parameter.kind == Syntax::Kind::Keyword && !call.has(name))
      scope.bind(name, scope.object(parameter.children[0]));
    else
      scope.bind(name, call.object(name));
  }
  return scope;
}

Object call_definition(FunctionCall& call, const Definition& definition) {
  Evaluator scope = scope_of(call, parse_expression(definition.head));
  const size_t result = definition.body.rfind(';') + 1;
  try {
    for (const Assignment& statement : parse_assignments(definition.body.substr(0, result)))
      scope.run(statement);
    return scope.object(parse_expression(definition.body.substr(result)));
  } catch (const SourceError& error) {
    // Its place is in the definition, which the user has not seen.
    if (call.written().starts_with('_')) throw InputError("{}", error.what());
    throw InputError("{}: {}", call.written(), error.what());
  }
}

Object dispatch(FunctionCall& call) {
  if (std::optional<Object> result = call_on_literals(call)) return *std::move(result);
  const std::string name = usual_name(call.written());
  for (const Definition& definition : definitions()) {
    if (name_of(definition) == name && call.is(definition.ways))
      return call_definition(call, definition);
  }
  for (const Builtin& builtin : builtins()) {
    if (builtin.name == name) return builtin.evaluate(call);
  }
  for (const Op op : every<Op>()) {
    if (traits_of(op).parameters > 0 && name == redtune::name_of(op))
      return pointwise_call(call, op);
  }
  if (const std::optional<DType> type = dtype_spelled(name)) return cast_call(call, *type);
  refuse(call, name);
}

}  // namespace

Object call_function(Evaluator& evaluator, const Syntax& syntax) {
  const Syntax& callee = syntax.children[0];
  if (callee.kind == Syntax::Kind::Name && evaluator.find(callee.text) != nullptr &&
      !is_never_hidden(callee.text))
    throw InputError("\"{0}\" is a value here, which hides any function of that name; write np.{0}",
                     callee.text);
  FunctionCall call(evaluator, syntax);
  Object result = dispatch(call);
  return with_dtype_of(evaluator.tensors(), std::move(result), call.evaluated_arguments());
}

}  // namespace redtune
