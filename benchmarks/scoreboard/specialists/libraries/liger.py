"""Liger's Triton kernels, through its functions below autograd."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import triton
from liger_kernel.ops import cross_entropy as ce
from liger_kernel.ops import fused_add_rms_norm, group_norm, layer_norm, rms_norm, softmax
from torch import Tensor

from ..operations import Workload, recognise
from ..route import Arguments, Library, Reference, Route, matches

ROUND_ONCE = "gemma"  # The casting mode that computes in f32 throughout, as the workloads do.
IGNORED = -100


def rmsnorm(x: Tensor, w: Tensor) -> Any:
    return rms_norm.rms_norm_forward(x, w, 1e-6, 0.0, ROUND_ONCE, None)[0]


def add_rmsnorm(x: Tensor, res: Tensor, w: Tensor) -> Any:
    y, total, *_ = fused_add_rms_norm.fused_add_rms_norm_forward(x, res, w, 1e-6, 0.0, ROUND_ONCE)
    return total, y


def rmsnorm_backward(x: Tensor, dy: Tensor, w: Tensor, r: Tensor) -> Any:
    mode, settings = rms_norm._str_to_casting_mode[ROUND_ONCE], rms_norm.calculate_settings(len(w))
    return rms_norm.rms_norm_backward(dy, x, w, r.view(-1), 0.0, mode, *settings, False, None)


def layernorm_backward(x: Tensor, dy: Tensor, w: Tensor, mean: Tensor, r: Tensor) -> Any:
    return layer_norm.layer_norm_backward(dy, x, w, w, mean.view(-1), r.view(-1))


def with_f32_weight(x: Tensor, dy: Tensor, w: Tensor, *statistics: Tensor) -> Arguments:
    """The gradients of the weight and the bias take the weight's type."""
    return x, dy, w.float(), *statistics


def groupnorm_silu(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    """Liger has no SiLU to fuse, so PyTorch's follows."""
    sizes, affine = (w.numel(), x.shape[1]), (w.view(-1), b.view(-1))
    y = group_norm.group_norm_forward(x.flatten(1, 2), *sizes, *affine, 1e-5)[0]
    return torch.nn.functional.silu(y, inplace=True)


def groupnorm_backward(x: Tensor, dy: Tensor, w: Tensor, mean: Tensor, r: Tensor) -> Any:
    tensors = dy.flatten(1, 2), x.flatten(1, 2), w.view(-1), w.view(-1)
    statistics = mean.flatten(1), r.flatten(1)
    return group_norm.group_norm_backward(*tensors, *statistics, w.numel(), x.shape[1])


def matches_as_bf16(got: Sequence[Tensor], reference: Reference) -> bool:
    """Group norm rounds each sample's share of a weight's gradient to bf16."""
    rounded = [output.bfloat16() for output in reference.outputs]
    return matches(got, Reference(reference.inputs, rounded, reference.may_differ))


def launch_cross_entropy(x: Tensor, target: Tensor, loss: Tensor, **options: Any) -> Tensor:
    """The launch of Liger's wrapper, which itself waits for the GPU and so cannot be captured."""
    rows, length = x.shape
    ce.liger_cross_entropy_kernel[(rows,)](
        X_ptr=x, X_stride=length, Y_ptr=target, Y_stride=1, loss_ptr=loss, loss_stride=1,
        n_cols=length, ignore_index=IGNORED, weight_ptr=None, weight_sum=0.0,
        sum_non_ignore_weight=0.0, z_loss_ptr=None, lse_square_scale=0.0, softcap=None,
        token_accuracy_ptr=None, token_accuracy_stride=0, predicted_tokens_ptr=None,
        predicted_tokens_stride=0, RETURN_Z_LOSS=False, RETURN_TOKEN_ACCURACY=False,
        RETURN_PREDICTED_TOKENS=False, HAS_WEIGHT=False, HAS_SOFTCAPPING=False, num_warps=32,
        BLOCK_SIZE=min(ce.MAX_FUSED_SIZE, triton.next_power_of_2(length)), **options,
    )  # fmt: skip
    return loss


def cross_entropy(x: Tensor, target: Tensor) -> Tensor:
    loss = x.new_empty(len(x), dtype=torch.float32)
    options = {"label_smoothing": 0.0, "reduction": "none", "HAS_GRADIENTS": False}
    return launch_cross_entropy(x, target, loss, n_non_ignore=len(x), **options)


def smoothed_cross_entropy(x: Tensor, target: Tensor, counted: float) -> tuple[Tensor, Tensor]:
    """The gradient overwrites `x`."""
    loss = x.new_zeros(len(x), dtype=torch.float32)
    options = {"label_smoothing": 0.1, "reduction": "mean", "HAS_GRADIENTS": True}
    return launch_cross_entropy(x, target, loss, n_non_ignore=counted, **options).sum(), x


def with_count_of_targets(x: Tensor, target: Tensor) -> Arguments:
    """The count is a float, since Triton compiles anew for an integer that 16 divides."""
    return x.clone(), target.where(target >= 0, IGNORED), float((target >= 0).sum())


ROUTES = {
    "softmax": Route("triton", lambda x: softmax._softmax_forward(x)[0]),
    "rmsnorm": Route("triton", rmsnorm),
    "add_rmsnorm": Route("triton", add_rmsnorm),
    "rmsnorm_backward": Route("triton", rmsnorm_backward),
    "layernorm": Route("triton", lambda x, w, b: layer_norm.layer_norm_forward(x, w, b, 1e-5)[0]),
    "layernorm_backward": Route("triton", layernorm_backward, adapt=with_f32_weight),
    "groupnorm_silu": Route("triton", groupnorm_silu),
    "groupnorm_backward": Route("triton", groupnorm_backward, matches_as_bf16),
    "cross_entropy": Route("triton", cross_entropy),
    "smoothed_cross_entropy": Route("triton", smoothed_cross_entropy, adapt=with_count_of_targets),
}


class Peer(Library):
    def routes(self, workload: Workload) -> Iterator[Route]:
        if (op := recognise(workload)) and op.kind in ROUTES:
            yield ROUTES[op.kind]
