// Every function of the language is a row in one of these tables.
#pragma once

#include <span>
#include <string_view>

#include "frontend/functions/call.h"

namespace redtune {

inline constexpr int kAnyWay = kBare | kNumPy | kTorch | kMethod;

/// A function that is written in C++. A name that begins with `_` is a helper of the definitions,
/// and no part of the documented language.
struct Builtin {
  std::string_view name;
  Object (*evaluate)(FunctionCall&) = nullptr;
};

std::span<const Builtin> reduction_builtins();
std::span<const Builtin> shape_builtins();
std::span<const Builtin> indexing_builtins();
std::span<const Builtin> value_builtins();

/// A function that is written in the language itself.
struct Definition {
  std::string_view head;  ///< As in Python, where `*_` stands for a bare `*`.
  std::string_view body;  ///< An expression, after any assignments that `;` ends.
  int ways = kAnyWay;     ///< The spellings that have this meaning. It hides a builtin from those.
};

std::span<const Definition> definitions();

/// Why a function of NumPy or PyTorch is not in the language; nothing for any other name.
std::optional<std::string_view> reason_for_lacking(std::string_view name);

/// What Python computes of literals alone, in double precision, as for `math.log(0.9999)`.
std::optional<Object> call_on_literals(FunctionCall& call);

/// A call of a type's name.
Object cast_call(FunctionCall& call, DType type);
/// A call of an operation that has `parameters` in its traits.
Object pointwise_call(FunctionCall& call, Op op);

}  // namespace redtune
