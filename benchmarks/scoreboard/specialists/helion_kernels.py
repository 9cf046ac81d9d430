"""Row kernels in Helion's language. `hl.tile` leaves the size of each tile to a configuration."""

import helion.language as hl
import torch
from torch import Tensor


def row_sum(x: Tensor) -> Tensor:
    y = torch.empty([x.size(0)], dtype=x.dtype, device=x.device)
    for rows in hl.tile(x.size(0)):
        y[rows] = x[rows, :].float().sum(-1).to(y.dtype)
    return y


def softmax(x: Tensor) -> Tensor:
    y = torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        row = x[rows, :].float()
        powers = torch.exp(row - row.amax(-1, keepdim=True))
        y[rows, :] = (powers * (1.0 / powers.sum(-1, keepdim=True))).to(y.dtype)
    return y


def rmsnorm(x: Tensor, w: Tensor) -> Tensor:
    y = torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        row = x[rows, :].float()
        scale = torch.rsqrt((row * row).mean(-1, keepdim=True) + 1e-6)
        y[rows, :] = (row * scale * w[:].float()).to(y.dtype)
    return y


def add_rmsnorm(x: Tensor, residual: Tensor, w: Tensor) -> tuple[Tensor, Tensor]:
    total, y = torch.empty_like(x), torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        rounded = x[rows, :] + residual[rows, :]
        total[rows, :] = rounded
        row = rounded.float()
        scale = torch.rsqrt((row * row).mean(-1, keepdim=True) + 1e-6)
        y[rows, :] = (row * scale * w[:].float()).to(y.dtype)
    return total, y


def layernorm(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    y = torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        row = x[rows, :].float()
        centred = row - row.mean(-1, keepdim=True)
        scale = torch.rsqrt((centred * centred).mean(-1, keepdim=True) + 1e-5)
        y[rows, :] = (centred * scale * w[:].float() + b[:].float()).to(y.dtype)
    return y


def cross_entropy(x: Tensor, target: Tensor) -> Tensor:
    """One pass, in which the sum follows a running maximum."""
    count, length = x.size()
    flat, loss = x.view(-1), torch.empty([count], dtype=torch.float32, device=x.device)
    for rows in hl.tile(count):
        peak = hl.full([rows], -torch.inf, dtype=torch.float32)
        mass = hl.zeros([rows], dtype=torch.float32)
        for columns in hl.tile(length):
            part = x[rows, columns].float()
            raised = torch.maximum(peak, part.amax(-1))
            mass = mass * torch.exp(peak - raised) + torch.exp(part - raised[:, None]).sum(-1)
            peak = raised
        loss[rows] = peak + mass.log() - hl.load(flat, [rows.index * length + target[rows]]).float()
    return loss
