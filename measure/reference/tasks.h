// The steps of the reference. Each is a plain struct that is called once for every index below some
// count: in a loop on the host, or as a kernel on the GPU.
#pragma once

#ifndef __CUDACC_RTC__
#include "measure/reference/accumulator.h"
#endif

// NVRTC has no standard library, hence the plain arrays.
namespace redtune::reference {

constexpr int kRank = 16;

/// A strided tensor in the device's memory.
struct View {
  void* data = nullptr;
  Whole start = 0;
  Whole strides[kRank] = {};
  DType type = DType::F32;
  bool evaluated = false;  ///< It holds Numbers with their slack, and not stored elements.

  int doubles_per_number() const { return is_complex(type) ? 3 : 2; }

  Number get(Whole offset) const {
    if (!evaluated) return read_element(type, data, start + offset);
    const double* element =
        static_cast<const double*>(data) + (start + offset) * doubles_per_number();
    if (is_exact(type)) return {0, 0, same_bits<Whole>(element[0]), element[1]};
    return {element[0], is_complex(type) ? element[2] : 0, 0, element[1]};
  }

  void set(Whole offset, const Number& x) const {
    double* element = static_cast<double*>(data) + offset * doubles_per_number();
    element[0] = is_exact(type) ? same_bits<double>(x.whole) : x.re;
    element[1] = x.slack;
    if (is_complex(type)) element[2] = x.im;
  }
};

/// Some neighbouring axes of a view.
struct Axes {
  Whole extents[kRank] = {};
  int first = 0;
  int end = 0;

  Whole offset(const View& view, Whole flat) const {
    Whole total = 0;
    NOT_UNROLLED
    for (int d = end - 1; d > first; --d) {
      const Whole outer = flat / extents[d];
      total += (flat - outer * extents[d]) * view.strides[d];
      flat = outer;
    }
    return end > first ? total + flat * view.strides[first] : 0;
  }
};

struct MapTask {
  enum class Kind : unsigned char {
    Copy,
    Constant,
    Arange,
    Pointwise,
    Gather,
    Concatenate,
    Locate
  };

  Kind kind = Kind::Copy;
  View result;
  Axes axes;
  View operands[3];
  int operand_count = 0;
  Op op = Op::Add;
  Number constant;
  Whole gather_extent = 0;
  Whole gather_stride = 0;
  DType bits_of = DType::F32;  ///< The type whose bits a Bitcast takes.
  /// A Concatenate copies one piece, in runs of this length, to places `period` apart.
  Whole run = 1;
  Whole period = 1;

  Number operand(int n, Whole i) const {
    return n < operand_count ? operands[n].get(axes.offset(operands[n], i)) : Number{};
  }

  Number gathered(Whole i) const {
    const Number index = operand(1, i);
    const Whole position = index.whole < 0 ? index.whole + gather_extent : index.whole;
    Number element = position < 0 || position >= gather_extent
                         ? Number{}
                         : operands[0].get(axes.offset(operands[0], i) + position * gather_stride);
    if (index.slack > 0) element.slack = infinite();
    return element;
  }

  Number located(Whole i) const {
    Number count;
    for (Whole end = gather_extent; count.whole < end;) {
      const Whole middle = (count.whole + end) / 2;
      const Number offset = operands[0].get(middle * operands[0].strides[0]);
      count.slack += offset.slack > 0 ? infinite() : 0;
      if (offset.whole <= i)
        count.whole = middle + 1;
      else
        end = middle;
    }
    return count;
  }

  Number at(Whole i) const {
    if (kind == Kind::Locate) return located(i);
    if (kind == Kind::Constant) return constant;
    if (kind == Kind::Arange) return {0, 0, i};
    if (kind == Kind::Gather) return gathered(i);
    const Number a = operand(0, i);
    if (kind == Kind::Copy || kind == Kind::Concatenate) return a;
    const Number b = operand(1, i);
    return op == Op::Where
               ? selected(result.type, a, b, operand(2, i))
               : Pointwise{op, op == Op::Bitcast ? bits_of : operands[0].type, result.type}(a, b);
  }

  void operator()(Whole i) const {
    result.set(kind == Kind::Concatenate ? result.start + i / run * period + i % run : i, at(i));
  }
};

/// One level of a reduction: turns each output's `length` elements or partials into `chunks`
/// partials.
struct ReduceTask {
  Reduction reduction;
  View source;
  Axes kept;
  Axes reduced;
  const Accumulator* given = nullptr;  ///< In place of `source`, after the first level.
  Accumulator* partials = nullptr;
  View result;  ///< In place of `partials`, when one chunk is left.
  Whole outputs = 0;
  Whole elements = 0;
  Whole length = 0;
  Whole chunks = 1;
  bool outputs_fastest = false;

  void operator()(Whole i) const {
    const Whole output = outputs_fastest ? i % outputs : i / chunks;
    const Whole chunk = outputs_fastest ? i / outputs : i % chunks;
    const Whole row = kept.offset(source, output);
    Accumulator total;
    for (Whole r = chunk; r < length; r += chunks) {
      const Accumulator next = given != nullptr
                                   ? given[output * length + r]
                                   : reduction.of(source.get(row + reduced.offset(source, r)), r);
      total = r == chunk ? next : reduction.merged(total, next);
    }
    if (chunks > 1)
      partials[output * chunks + chunk] = total;
    else
      result.set(output, length == 0 ? reduction.identity() : reduction.result(total, elements));
  }
};

enum class Data : unsigned char {
  Normal,    ///< Like real activations. Booleans are nearly all false.
  Integers,  ///< Small and never zero, so that sums are exact and every element counts.
  /// Floats are all alike but for a few far below, so that rounding errors pile up, variances are
  /// zero and exponentials underflow. Wide integers are too large for `f32` to tell them apart.
  Level,
  Special,  ///< Normal, with a few infinities, NaNs and zeros.
};

struct FillTask {
  void* data = nullptr;
  DType type = DType::F32;
  Data pattern = Data::Normal;
  Bits seed = 0;
  Whole count = 0;
  bool limited = false;
  double low = 0;
  double high = 0;

  static Bits mixed(Bits x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
  }

  double number(Bits random) const {
    const auto part = [&](int n) {
      return static_cast<double>(random >> 16 * n & 0xFFFF) / 0xFFFF;
    };
    if (limited) {
      const double share = static_cast<double>(random >> 11) * 0x1p-53;
      const bool whole = is_exact(type) || (pattern == Data::Integers && floor(high) > ceil(low));
      return whole ? floor(ceil(low) + share * (floor(high) - ceil(low) + 1))
                   : low + share * (high - low);
    }
    if (pattern == Data::Integers)
      return ((random & 1) != 0 ? 1 : -1) * ((random & 2) != 0 ? 1 : 2);
    if (pattern == Data::Level && !is_exact(type))
      return mixed(random) % (count + 8) < 3 ? -89 : 1.1;
    if (pattern == Data::Level && size_of(type) >= 4) return 1.7e9 + 8 * part(0);
    // Half of these have the bit that would be a sign.
    if (type == DType::U16 || type == DType::U32)
      return static_cast<double>(random & highest_of(type));
    const double specials[] = {infinite(), -infinite(), -infinite(), not_a_number(), 0, -0.0};
    if (pattern == Data::Special && !is_exact(type) && mixed(random) % (count + 8) < 3)
      return specials[random % 6];
    return (part(0) + part(1) + part(2) + part(3) - 2) * (is_exact(type) ? 60 : 1.7);
  }

  void operator()(Whole i) const {
    const Bits random = mixed(mixed(seed) + static_cast<Bits>(i) * 0x9E3779B97F4A7C15);
    Number x{number(random), is_complex(type) ? number(mixed(random)) : 0};
    if (type == DType::Bool && !limited)
      x.re = pattern == Data::Normal ? (i == count - 1 ? 1 : 0) : fmax(x.re, 0.0);
    if (traits_of(type).kind == TypeKind::Unsigned) x.re = fabs(x.re);
    write_element(type, data, i, is_exact(type) ? converted(DType::F64, type, x) : x);
  }
};

struct Mismatch {
  unsigned found = 0;
  Whole index = 0;
  Number got;
  Number wanted;
};

struct CompareTask {
  View got;
  View wanted;
  Axes axes;
  Mismatch* mismatch = nullptr;

  void operator()(Whole i) const {
    const Number actual = got.get(axes.offset(got, i));
    const Number expected = wanted.get(axes.offset(wanted, i));
    if (distance(got.type, actual, expected) <= expected.slack || mismatch->found != 0) return;
#ifdef __CUDACC_RTC__
    if (atomicExch(&mismatch->found, 1) != 0) return;
#endif
    *mismatch = {1, i, actual, expected};
  }
};

/// Copies stored elements of `size` bytes, or with `differs` set compares them, bit for bit.
struct BitsTask {
  View to;
  View from;
  Axes axes;
  int size = 1;
  unsigned* differs = nullptr;

  void operator()(Whole i) const {
    char* a = static_cast<char*>(to.data) + (to.start + axes.offset(to, i)) * size;
    const char* b =
        static_cast<const char*>(from.data) + (from.start + axes.offset(from, i)) * size;
    for (int byte = 0; byte < size; ++byte) {
      if (differs == nullptr)
        a[byte] = b[byte];
      else if (a[byte] != b[byte])
        *differs = 1;
    }
  }
};

#ifdef __CUDACC_RTC__
#define TASK_KERNEL(Task)                                                                         \
  extern "C" __global__ __launch_bounds__(256) void run_##Task(const __grid_constant__ Task task, \
                                                               Whole count) {                     \
    for (Whole i = blockIdx.x * 256LL + threadIdx.x; i < count; i += gridDim.x * 256LL) task(i);  \
  }
#endif

}  // namespace redtune::reference
