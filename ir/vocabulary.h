// The types, operations and reducers of the language. The reference evaluator compiles this text
// for the GPU too, so it includes nothing.
#pragma once

namespace redtune {

enum class DType : unsigned char {
  Bool,
  U8,
  I8,
  I16,
  I32,
  I64,
  F8E4M3,
  F8E5M2,
  F16,
  BF16,
  F32,
  F64,
  C64,
  C128
};

constexpr bool is_integer(DType t) { return t >= DType::U8 && t <= DType::I64; }
constexpr bool is_float(DType t) { return t >= DType::F8E4M3 && t <= DType::F64; }
constexpr bool is_complex(DType t) { return t >= DType::C64; }
/// Integers and `bool`: arithmetic on them never rounds.
constexpr bool is_exact(DType t) { return t <= DType::I64; }
/// Floats that are only stored, and widen to `f32` for arithmetic.
constexpr bool is_narrow(DType t) { return t >= DType::F8E4M3 && t <= DType::BF16; }
constexpr bool is_double(DType t) { return t == DType::F64 || t == DType::C128; }
constexpr DType widened(DType t) { return is_narrow(t) ? DType::F32 : t; }
/// The type of a complex type's parts; any other type is its own.
constexpr DType real_part(DType t) {
  return t == DType::C64 ? DType::F32 : t == DType::C128 ? DType::F64 : t;
}

/// Work on single elements. Operands have been converted to one type, except Where's condition.
enum class Op : unsigned char {
  Add,
  Sub,
  Mul,
  Div,
  FloorDiv,
  Mod,
  Pow,
  Maximum,
  Minimum,
  And,
  Or,
  Less,
  LessEqual,
  Equal,
  NotEqual,
  Neg,
  Not,
  Abs,
  Exp,
  Exp2,
  Log,
  Log2,
  Log1p,
  Sqrt,
  Rsqrt,
  Tanh,
  Sigmoid,
  Erf,
  Floor,
  Ceil,
  Rint,
  IsNan,
  IsInf,
  Real,
  Imag,
  Conj,
  Cast,
  Where,
  // Schedules alone use the rest.
  Fma,           ///< a * b + c, rounded once.
  FastInverse,   ///< 1 / a to one unit in the last place, for normal a and 1 / a.
  InverseScale,  ///< The power of two that brings a into FastInverse's range.
};

/// A state tuple with identity, update and merge. `any` and `all` are Max and Min of `bool`.
enum class Reducer : unsigned char {
  Sum,
  Prod,
  Max,
  Min,
  ArgMax,   ///< (value, index)
  ArgMin,   ///< (value, index)
  Moments,  ///< (count, mean, sum of squared deviations)
  ExpSum,   ///< (maximum, sum of exp(element - maximum))
};

}  // namespace redtune
