"""Linear layers for a CPU, where they take nearly all of the time."""

import platform
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Literal

import torch
from torch import Tensor, nn

from evosmith_plugins.models.local.avx2 import Avx2Linear, compiled_kernel, has_vnni

Precision = Literal["bfloat16", "float32", "int8"]
Multiply = Callable[[Tensor], Tensor]  # Rounds rows that lie within `_LEVELS`, and multiplies them by the weights.
Kernel = Callable[[Tensor, Tensor], Multiply]  # Takes int8 weights, and the scale of each of their rows.

_BLOCK = 64  # The size of the Hadamard matrix.
_LEVELS = 63  # Inputs get seven bits: without VNNI, the processor's sum of two full products can overflow.
_ZERO_POINT = _LEVELS + 1  # The kernels take unsigned inputs.


def precisions(device: torch.device, replaceable: bool) -> list[Precision]:
    """The precisions that this device offers, the default first. `replaceable` says that `speed_up` suits the model.

    oneDNN claims bfloat16 on any AVX-512 processor, but emulates it on most, at a quarter of float32's speed.
    """
    int8: list[Precision] = ["int8"] if device.type == "cpu" and replaceable and has_onednn() else []
    if device.type != "cpu" or torch.cpu._is_avx512_bf16_supported():
        return ["bfloat16", *int8, "float32"]
    return [*int8, "float32", "bfloat16"]


def has_onednn() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64") and bool(torch.backends.mkldnn.is_available())  # type: ignore[no-untyped-call]


def speed_up(model: nn.Module, precision: Precision) -> None:
    """Replaces the linear layers of a model that is on the CPU."""
    int8_layer = _best_int8_layer() if precision == "int8" else None
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is not nn.Linear:
                continue
            if int8_layer is None:
                setattr(parent, name, _Packed(child))
            elif child.in_features % _BLOCK == 0:
                setattr(parent, name, int8_layer(child))


def _best_int8_layer() -> Callable[[nn.Linear], nn.Module]:
    if compiled := compiled_kernel():
        return partial(Avx2Linear, kernel=compiled)
    return partial(Int8Linear, kernel=best_kernel())


class _Packed(nn.Module):
    """oneDNN reorders a weight matrix at every call, unless it is handed one in its own layout."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 16)
        self._bias = linear.bias

    def forward(self, x: Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, "none", [], "")


class Int8Linear(nn.Module):
    """Weights and inputs in eight bits, each row with a scale of its own.

    A language model's inputs have a few huge channels, which would leave the rest no resolution. Rotating
    both sides by one Hadamard matrix spreads those out and leaves the product as it was (QuaRot, 2024).
    """

    def __init__(self, linear: nn.Linear, kernel: Kernel) -> None:
        super().__init__()
        weight, scales = _rotated(linear.weight.detach().float(), 127)
        self._multiply = kernel(weight.round_().to(torch.int8), scales.flatten())
        self._bias = linear.bias

    def forward(self, x: Tensor) -> Tensor:
        rows, scales = _rotated(x, _LEVELS)
        product = self._multiply(rows).mul_(scales)
        return product if self._bias is None else product.add_(self._bias)


def onednn(weight: Tensor, scales: Tensor) -> Multiply:
    """The int8 kernel for processors with VNNI or AMX instructions."""
    packed = torch.ops.onednn.qlinear_prepack(weight, None)
    zeros = torch.zeros(1, dtype=torch.long)

    def multiply(rows: Tensor) -> Any:
        unsigned = rows.add_(_ZERO_POINT + 0.5).to(torch.uint8)
        return torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, _ZERO_POINT, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )

    return multiply


def fbgemm(weight: Tensor, scales: Tensor) -> Multiply:
    """Torch's int8 kernel for processors without VNNI, where it is three times as fast as oneDNN on a few rows."""
    zeros = torch.zeros(len(weight), dtype=torch.long)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*deprecated")  # Once torch removes these tensors, oneDNN is used.
        quantized = torch._make_per_channel_quantized_tensor(weight, scales.double(), zeros, 0)
    packed = torch.ops.quantized.linear_prepack(quantized, None)

    def multiply(rows: Tensor) -> Any:
        # `linear_dynamic` would choose one scale for the whole batch, and so let one request change another's reply.
        return torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(rows, 1.0, _ZERO_POINT, packed)

    return multiply


def best_kernel() -> Kernel:
    """The fastest of torch's int8 kernels that works with this processor and this version of it."""
    if has_vnni():
        return onednn
    try:
        Int8Linear(nn.Linear(_BLOCK, 1), fbgemm)(torch.ones(1, _BLOCK))
    except (AttributeError, RuntimeError):
        return onednn
    return fbgemm


def _rotated(rows: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    """Rotated rows, each scaled to reach `largest`, and the factors that undo the scaling."""
    rotated = (rows.reshape(-1, _BLOCK) @ _hadamard()).view(rows.shape)
    scales = rotated.abs().amax(-1, keepdim=True).clamp_min_(1e-12) / largest
    return rotated.div_(scales), scales


@cache
def _hadamard() -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < _BLOCK:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5, matrix)
    return matrix
