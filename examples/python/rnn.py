"""One layer of a ReLU recurrence: in Triton, as torch.nn.RNN, and spelled out."""

import torch
import triton
import triton.language as tl
from torch import Tensor


@triton.jit  # type: ignore[misc]
def rnn_kernel(x: tl.tensor, w_ih: tl.tensor, w_hh: tl.tensor, b_ih: tl.tensor, b_hh: tl.tensor,
               y: tl.tensor, steps: int, batch: int, HIDDEN: tl.constexpr) -> None:
    """A program takes one sequence, and keeps both matrices in its registers."""
    unit = tl.arange(0, HIDDEN)
    square = unit[:, None] * HIDDEN + unit[None, :]
    from_input = tl.load(w_ih + square).to(tl.float32)
    from_state = tl.load(w_hh + square).to(tl.float32)
    bias = tl.load(b_ih + unit).to(tl.float32) + tl.load(b_hh + unit).to(tl.float32)
    state = tl.zeros([HIDDEN], tl.float32)
    for step in range(steps):
        row = (step * batch + tl.program_id(0)) * HIDDEN + unit
        values = tl.load(x + row).to(tl.float32)
        sums = tl.sum(from_input * values[None, :] + from_state * state[None, :], axis=1)
        state = tl.maximum(sums + bias, 0.0)
        tl.store(y + row, state)


def rnn_into(x: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor, b_hh: Tensor, y: Tensor) -> None:
    """The input's size must equal the state's, and be a power of two."""
    steps, batch, hidden = x.shape
    rnn_kernel[(batch,)](x, w_ih, w_hh, b_ih, b_hh, y, steps, batch, hidden,
                         num_warps=min(max(hidden * hidden // 1024, 1), 16))


def rnn(x: Tensor, *weights: Tensor) -> Tensor:
    y = torch.empty_like(x)
    rnn_into(x, *weights, y)  # type: ignore[call-arg]
    return y


def make_module(x: Tensor, *weights: Tensor) -> torch.nn.RNN:
    torch.backends.cudnn.allow_tf32 = False  # The other two multiply in full fp32.
    hidden = x.shape[-1]
    module = torch.nn.RNN(hidden, hidden, nonlinearity="relu", device=x.device, dtype=x.dtype)
    for parameter, values in zip(module.requires_grad_(False).parameters(), weights):
        parameter.copy_(values)
    return module.eval()


def rnn_torch(module: torch.nn.RNN, x: Tensor, *weights: Tensor) -> Tensor:
    return module(x)[0]


def rnn_plain(x: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor, b_hh: Tensor) -> Tensor:
    y = x.double() @ w_ih.double().T + b_ih.double() + b_hh.double()
    for step in range(len(y)):
        if step > 0:
            y[step] += y[step - 1] @ w_hh.double().T
        y[step].relu_()
    return y
