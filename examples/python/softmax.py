"""A softmax of each row: in Triton, in PyTorch, and spelled out."""

import torch
import triton
import triton.language as tl


@triton.jit  # type: ignore[misc]
def softmax_kernel(x: tl.tensor, y: tl.tensor, columns: int, BLOCK: tl.constexpr) -> None:
    start = tl.program_id(0).to(tl.int64) * columns
    column = tl.arange(0, BLOCK)
    inside = column < columns
    row = tl.load(x + start + column, mask=inside, other=-float("inf")).to(tl.float32)
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(y + start + column, powers / tl.sum(powers, axis=0), mask=inside)


def softmax_into(x: torch.Tensor, y: torch.Tensor, num_warps: int = 4) -> None:
    rows, columns = x.shape
    softmax_kernel[(rows,)](x, y, columns, triton.next_power_of_2(columns), num_warps=num_warps)


def softmax(x: torch.Tensor, num_warps: int = 4) -> torch.Tensor:
    y = torch.empty_like(x)
    softmax_into(x, y, num_warps)
    return y


def softmax_torch(x: torch.Tensor) -> torch.Tensor:
    return torch.softmax(x, dim=-1)


def softmax_plain(x: torch.Tensor) -> torch.Tensor:
    powers = x.double().exp()
    return powers / powers.sum(dim=-1, keepdim=True)
