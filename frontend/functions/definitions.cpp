// The functions that others can express, and those that the language lacks.
#include <array>

#include "frontend/functions/tables.h"
#include "frontend/names.h"

namespace redtune {
namespace {

constexpr int kAsInNumPy = kBare | kNumPy;
constexpr int kAsInTorch = kTorch | kMethod;

// clang-format off
constexpr auto kDefinitions = std::to_array<Definition>({
    // Operators by name.
    {"add(x, y, *_, alpha=None)", "x + _if_given(alpha, _like(x + y, y) * alpha, y)"},
    {"sub(x, y, *_, alpha=None)", "x - _if_given(alpha, _like(x + y, y) * alpha, y)"},
    {"subtract(x, y)", "x - y"},
    {"mul(x, y)", "x * y"},
    {"multiply(x, y)", "x * y"},
    {"div(x, y, *_, rounding_mode='none')", "_pick(rounding_mode, none=x / y, floor=x // y)"},
    {"divide(x, y)", "x / y"},
    {"true_divide(x, y)", "x / y"},
    {"floor_divide(x, y)", "x // y"},
    {"remainder(x, y)", "x % y"},
    {"mod(x, y)", "x % y"},
    {"pow(x, y)", "x ** y"},
    {"power(x, y)", "x ** y"},
    {"neg(x)", "-x"},
    {"negative(x)", "-x"},
    {"eq(x, y)", "x == y"},
    {"equal(x, y)", "x == y", kAsInNumPy},
    {"ne(x, y)", "x != y"},
    {"not_equal(x, y)", "x != y"},
    {"lt(x, y)", "x < y"},
    {"less(x, y)", "x < y"},
    {"le(x, y)", "x <= y"},
    {"less_equal(x, y)", "x <= y"},
    {"gt(x, y)", "x > y"},
    {"greater(x, y)", "x > y"},
    {"ge(x, y)", "x >= y"},
    {"greater_equal(x, y)", "x >= y"},
    {"logical_and(x, y)", "bool(x) & bool(y)"},
    {"logical_or(x, y)", "bool(x) | bool(y)"},
    {"logical_xor(x, y)", "bool(x) ^ bool(y)"},
    {"logical_not(x)", "~bool(x)"},
    {"bitwise_and(x, y)", "x & y"},
    {"bitwise_or(x, y)", "x | y"},
    {"bitwise_xor(x, y)", "x ^ y"},
    {"bitwise_not(x)", "~x"},
    {"invert(x)", "~x"},
    {"left_shift(x, y)", "x << y"},
    {"bitwise_left_shift(x, y)", "x << y"},
    {"right_shift(x, y)", "x >> y"},
    {"bitwise_right_shift(x, y)", "x >> y"},

    // Pointwise functions.
    {"square(x)", "x ** 2"},
    {"reciprocal(x)", "1 / x", kBare | kAsInTorch},
    {"reciprocal(x)", "1 / _inexact(x)", kNumPy},
    {"sign(x)", "where(x != x, x, _like(x, x > 0) - (x < 0))", kAsInNumPy},
    {"sign(x)", "_like(x, x > 0) - (x < 0)", kAsInTorch},
    {"fabs(x)", "abs(x * 1.0)"},
    {"isfinite(x)", "~(isnan(x) | isinf(x))"},
    {"isposinf(x)", "x == inf"},
    {"isneginf(x)", "x == -inf"},
    {"log10(x)", "log(x) * 0.4342944819032518"},
    {"tan(x)", "sin(x) / cos(x)"},
    // Halving the exponent keeps the results finite for as long as they should be.
    {"cosh(x)", "e = exp(x / 2); f = exp(x / -2); e * 0.5 * e + f * 0.5 * f"},
    {"sinh(x)", "2 * tanh(x / 2) * cosh(x / 2) * cosh(x / 2)"},
    {"atanh(x)", "0.5 * (log1p(x) - log1p(x * -1.0))"},
    {"logit(x, eps=None)", "p = _if_given(eps, clip(x, eps, 1 - eps), x); log(p / (1.0 - p))"},
    {"logaddexp(x, y)", "maximum(x, y) + where(x == y, 0.6931471805599453, log1p(exp(-abs(x * 1.0 - y))))"},
    {"xlogy(x, y)", "where((x == 0) & (y == y), 0, x * log(y))"},
    {"frac(x)", "x - trunc(x)"},
    {"fmax(x, y)", "where(x != x, y, where(y != y, x, maximum(x, y)))"},
    {"fmin(x, y)", "where(x != x, y, where(y != y, x, minimum(x, y)))"},
    {"clamp_min(x, min)", "maximum(x, min)"},
    {"clamp_max(x, max)", "minimum(x, max)"},
    {"masked_fill(x, mask, value)", "where(mask, _like(x, value), x)"},
    {"nan_to_num(x, nan=0, posinf=finfo(x.dtype).max, neginf=finfo(x.dtype).min)",
     "where(isnan(x), nan, where(isinf(x), where(x > 0, _like(x, posinf), neginf), x))", kAsInTorch},
    {"nan_to_num(x, copy=True, nan=None, posinf=None, neginf=None)", "x.nan_to_num(nan, posinf, neginf)", kNumPy},
    {"nan_to_num(x, *_, nan=None, posinf=None, neginf=None)", "x.nan_to_num(nan, posinf, neginf)", kBare},
    // Starting from the nearer end makes the result exact at both.
    {"lerp(x, end, weight)", "d = end - x; where(abs(weight) < 0.5, x + weight * d, end - d * (1 - weight))"},
    // With four arguments, PyTorch takes the second for `value`.
    {"addcmul(x, tensor1, tensor2, *_, value=1)", "x + value * _like(x + tensor1 + tensor2, tensor1) * tensor2"},
    {"addcdiv(x, tensor1, tensor2, *_, value=1)", "x + value * (tensor1 / tensor2)"},

    // Activations.
    {"relu(x)", "maximum(x, 0)"},
    {"relu6(x)", "clip(x, 0, 6)"},
    {"leaky_relu(x, negative_slope=0.01)", "where(x > 0, x, x * negative_slope)"},
    {"elu(x, alpha=1.0)", "where(x > 0, x, alpha * expm1(x))"},
    {"selu(x)", "1.0507009873554805 * elu(x, 1.6732632423543772)"},
    {"silu(x)", "x * sigmoid(x)"},
    {"gelu(x, approximate='none')",
     "0.5 * x * (1 + _pick(approximate, none=erf(x * 0.7071067811865476),"
     "                     tanh=tanh(x * (0.7978845608028654 + 0.035677408136300125 * x * x))))"},
    {"softplus(x, beta=1.0, threshold=20.0)", "where(x * beta > threshold, x, log1p(exp(x * beta)) / beta)"},
    {"mish(x)", "x * tanh(log1p(exp(x)))"},
    {"logsigmoid(x)", "minimum(x, 0) - log1p(exp(-abs(x)))"},
    {"hardtanh(x, min_val=-1.0, max_val=1.0)", "clip(x, min_val, max_val)"},
    {"hardsigmoid(x)", "clip(x + 3, 0, 6) / 6"},
    {"hardswish(x)", "x * clip(x + 3, 0, 6) / 6"},
    {"glu(x, axis=-1)", "a, b = split(x, 2, axis); a * sigmoid(b)"},

    // Reductions.
    {"count_nonzero(x, axis=None, *_, keepdims=False)", "sum(bool(x), axis, keepdims=keepdims)"},
    {"nansum(x, axis=None, keepdims=False)", "sum(where(x == x, x, 0), axis, keepdims=keepdims)"},
    {"nanmean(x, axis=None, keepdims=False)", "nansum(x, axis, keepdims) / count_nonzero(x == x, axis, keepdims=keepdims)"},
    {"nanmax(x, axis=None, keepdims=False)",
     "where(all(x != x, axis, keepdims=keepdims), nan, max(fmax(_inexact(x), -inf), axis, keepdims=keepdims))"},
    {"nanmin(x, axis=None, keepdims=False)", "-nanmax(-x, axis, keepdims)"},
    {"average(x, axis=None, *_, keepdims=False)", "mean(x, axis, keepdims=keepdims)"},
    {"ptp(x, axis=None, keepdims=False)", "max(x, axis, keepdims=keepdims) - min(x, axis, keepdims=keepdims)"},
    {"aminmax(x, axis=None, keepdims=False)", "(min(x, axis, keepdims=keepdims), max(x, axis, keepdims=keepdims))"},
    {"var_mean(x, axis=None, unbiased=True, keepdims=False, ddof=_count(unbiased))",
     "(var(x, axis, keepdims=keepdims, ddof=ddof), mean(x, axis, keepdims=keepdims))"},
    {"std_mean(x, axis=None, unbiased=True, keepdims=False, ddof=_count(unbiased))",
     "(std(x, axis, keepdims=keepdims, ddof=ddof), mean(x, axis, keepdims=keepdims))"},

    // Norms and losses.
    {"layer_norm(x, normalized_shape, weight=1, bias=0, eps=1e-5)",
     "axes = _last_axes(x, normalized_shape);"
     "(x - mean(x, axes, keepdims=True)) * rsqrt(var(x, axes, keepdims=True) + eps) * weight + bias"},
    {"rms_norm(x, normalized_shape, weight=1, eps=finfo((x * f32(1)[None]).dtype).eps)",
     "x * rsqrt(mean(x * x, _last_axes(x, normalized_shape), keepdims=True) + eps) * weight"},
    {"group_norm(x, num_groups, weight=ones(x.shape[1], x.dtype), bias=zeros(x.shape[1], x.dtype), eps=1e-5)",
     "_ = _need(-(x.shape[1] % num_groups), 'the groups must divide the channels');"
     "g = unflatten(x, 1, (num_groups, -1)); y = flatten(layer_norm(g, g.shape[2:], eps=eps), 1, 2);"
     "moveaxis(moveaxis(y, 1, -1) * weight + bias, -1, 1)"},
    {"normalize(x, ord=2, axis=1, eps=1e-12)", "x / maximum(norm(x, ord, axis, keepdims=True), eps)"},
    {"cosine_similarity(x1, x2, axis=1, eps=1e-8)",
     "a, b = broadcast_tensors(x1, x2); sum(normalize(a, 2, axis, eps) * normalize(b, 2, axis, eps), axis)"},
    {"_reduced(loss, reduction)", "_pick(reduction, none=loss, sum=sum(loss), mean=mean(loss))"},
    {"mse_loss(x, target, *_, reduction='mean')", "_reduced((x - target) ** 2, reduction)"},
    {"l1_loss(x, target, *_, reduction='mean')", "_reduced(abs(x - target), reduction)"},
    {"huber_loss(x, target, reduction='mean', delta=1.0)",
     "d = abs(x - target); loss = where(d < delta, 0.5 * d * d, delta * (d - 0.5 * delta));"
     "_reduced(loss, reduction)"},
    {"smooth_l1_loss(x, target, *_, reduction='mean', beta=1.0)",
     "d = abs(x - target); loss = where(d < beta, 0.5 * d * d / beta, d - 0.5 * beta);"
     "_reduced(loss, reduction)"},
    {"binary_cross_entropy(x, target, *_, reduction='mean')",
     "_reduced((target - 1) * maximum(log1p(-x), -100) - target * maximum(log(x), -100), reduction)",
     kBare | kFunctional},
    {"binary_cross_entropy_with_logits(x, target, *_, reduction='mean', pos_weight=None)",
     "l = logsigmoid(x);"
     "_reduced((1 - target) * x - _if_given(pos_weight, (1 + (pos_weight - 1) * target) * l, l), reduction)",
     kBare | kFunctional},
    {"kl_div(x, target, *_, reduction='mean', log_target=False)",
     "loss = where(_count(log_target), exp(target) * (target - x), xlogy(target, target) - target * x);"
     "_pick(reduction, none=loss, sum=sum(loss), mean=mean(loss), batchmean=sum(loss) / len(x))",
     kBare | kFunctional},
    {"_counted(x, target, ignore_index)",
     "_ = _need(-abs(x.ndim - 1 - target.ndim), 'target must hold class numbers, and so have one axis fewer');"
     "_ = _need(-abs(x.size - x.shape[1] * target.size), 'target must have one class number for each row');"
     "i64(target) != ignore_index"},
    {"nll_loss(x, target, *_, ignore_index=-100, reduction='mean')",
     "counts = _counted(x, target, ignore_index); loss = where(counts, -gather(x, 1, target[:, None])[:, 0], 0);"
     "_pick(reduction, none=loss, sum=sum(loss), mean=sum(loss) / sum(counts))"},
    // Picking before subtracting lets the rows' kernel finish the loss.
    {"cross_entropy(x, target, *_, ignore_index=-100, reduction='mean', label_smoothing=None)",
     "top = max(x, 1, keepdims=True); counts = _counted(x, target, ignore_index);"
     "total = log(sum(exp(x - top), 1)); own = (gather(x, 1, target[:, None]) - top)[:, 0];"
     "s = label_smoothing; own = _if_given(s, (1 - s) * own + where(s, s * mean(x - top, 1), 0), own);"
     "loss = where(counts, total - own, 0);"
     "_pick(reduction, none=loss, sum=sum(loss), mean=sum(loss) / sum(counts))"},

    // Types and shapes.
    {"type_as(x, y)", "x.to(y.dtype)"},
    {"type(x, dtype)", "x.to(dtype)", kMethod},
    {"float(x)", "f32(x)", kMethod},
    {"int(x)", "i32(x)", kMethod},
    {"short(x)", "i16(x)", kMethod},
    {"char(x)", "i8(x)", kMethod},
    {"byte(x)", "u8(x)", kMethod},
    {"contiguous(x)", "x"},
    {"ascontiguousarray(x)", "x"},
    {"clone(x)", "x"},
    {"copy(x)", "x"},
    {"detach(x)", "x"},
    {"numel(x)", "x.size"},
    {"axis(x)", "x.ndim", kMethod},  // The usual name of `dim`.
    {"t(x)", "x.T", kAsInTorch},
    {"view_as(x, y)", "reshape(x, y.shape)"},
    {"reshape_as(x, y)", "reshape(x, y.shape)"},
    {"expand_as(x, y)", "broadcast_to(x, y.shape)"},
    {"broadcast_tensors(x, y)", "shape = (x == y).shape; (broadcast_to(x, shape), broadcast_to(y, shape))"},
    {"full(shape, fill_value, dtype=fill_value.dtype)", "broadcast_to(to(fill_value, dtype), shape)"},
    {"full_like(x, fill_value, dtype=x.dtype)", "full(x.shape, fill_value, dtype)"},
    {"new_full(x, shape, fill_value, dtype=x.dtype)", "full(shape, fill_value, dtype)", kMethod},
    {"zeros_like(x, dtype=x.dtype)", "full_like(x, 0, dtype)"},
    {"ones_like(x, dtype=x.dtype)", "full_like(x, 1, dtype)"},
    {"zeros(*shape, dtype=f32)", "full(shape, 0, dtype)", kTorch},
    {"zeros(shape, dtype=f32)", "full(shape, 0, dtype)"},
    {"new_zeros(x, *shape, dtype=x.dtype)", "full(shape, 0, dtype)", kMethod},
    {"ones(*shape, dtype=f32)", "full(shape, 1, dtype)", kTorch},
    {"ones(shape, dtype=f32)", "full(shape, 1, dtype)"},
    {"new_ones(x, *shape, dtype=x.dtype)", "full(shape, 1, dtype)", kMethod},
    {"_diagonals(x)", "_ = _need(x.ndim - 2, 'it needs two axes'); arange(x.shape[-1]) - arange(x.shape[-2])[:, None]"},
    {"tril(x, k=0, *_, diagonal=k)", "where(_diagonals(x) <= diagonal, x, _like(x, 0))"},
    {"triu(x, k=0, *_, diagonal=k)", "where(_diagonals(x) >= diagonal, x, _like(x, 0))"},
    {"diff(x, *_, axis=-1)", "n = size(x, axis) - 1; narrow(x, axis, 1, n) - narrow(x, axis, 0, n)"},
    {"hstack(tensors)", "concatenate(tensors, minimum(tensors[0].ndim - 1, 1))"},
    {"outer(x, y)", "flatten(x)[:, None] * flatten(y)"},
    {"one_hot(x, num_classes)",
     "_ = _need(num_classes, 'give num_classes, since a shape cannot depend on data');"
     "i64(x[..., None] == arange(num_classes))"},
    {"index_select(x, axis, index)", "take(x, flatten(index), axis)"},
    {"embedding(x, weight, padding_idx=None)", "take(weight, x, 0)", kBare | kFunctional},
});
// clang-format on

struct Lack {
  std::string_view names;
  std::string_view reason;
};

/// None of these is a misspelling of a function that the language has.
constexpr auto kLacks = std::to_array<Lack>({
    {"sort argsort median nanmedian quantile percentile mode kthvalue partition argpartition "
     "searchsorted",
     "there is no kernel that sorts; topk takes up to 2048 elements"},
    {"cummax cummin logcumsumexp", "the only scans are cumsum and cumprod"},
    {"mm bmm inner tensordot einsum linear conv1d conv2d conv3d",
     "there are no matrix products; a small one can be written as sum(a * b, axis)"},
    {"nonzero argwhere unique masked_select", "its shape would depend on data"},
    {"scatter scatter_add scatter_reduce index_add index_put bincount histogram histc",
     "no kernel writes to places that come from data"},
    {"rand randn rand_like randn_like randint multinomial bernoulli dropout",
     "there are no random numbers; pass them as an input"},
    {"item tolist numpy cpu cuda", "a program's values stay on their device"},
    {"acos asin atan atan2 arccos arcsin arctan arctan2 asinh acosh erfc erfinv lgamma "
     "digamma fmod hypot copysign signbit diag diagonal trace celu batch_norm instance_norm "
     "avg_pool2d max_pool2d interpolate unfold vstack linspace",
     ""},
});

}  // namespace

std::span<const Definition> definitions() { return kDefinitions; }

std::optional<std::string_view> reason_for_lacking(std::string_view name) {
  for (const Lack& lack : kLacks) {
    if (has_word(lack.names, name)) return lack.reason;
  }
  return std::nullopt;
}

}  // namespace redtune
