"""Linear layers for a CPU, where they take nearly all of the time."""

import platform
from functools import cache
from typing import Any, Literal

import torch
from torch import Tensor, nn

Precision = Literal["bfloat16", "float32", "int8"]

_BLOCK = 64
_LEVELS = 63  # Inputs get seven bits: without VNNI, the processor's sum of two full products can overflow.


def precisions(device: torch.device, replaceable: bool) -> list[Precision]:
    """Those that can be had, the default first. `replaceable` says that `speed_up` suits the model.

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
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear and precision != "int8":
                setattr(parent, name, _Packed(child))
            elif type(child) is nn.Linear and child.in_features % _BLOCK == 0:
                setattr(parent, name, _Int8(child))


class _Packed(nn.Module):
    """oneDNN reorders a weight matrix at every call, unless it is handed one in its own layout."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 16)
        self._bias = linear.bias

    def forward(self, x: Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, "none", [], "")


class _Int8(nn.Module):
    """Weights and inputs in eight bits, each row with a scale of its own.

    A language model's inputs have a few huge channels, which would leave the rest no resolution. Rotating
    both sides by one Hadamard matrix spreads those out and leaves the product as it was (QuaRot, 2024).
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight, scales = _rotated(linear.weight.detach().float(), 127)
        self._weight = torch.ops.onednn.qlinear_prepack(weight.round_().to(torch.int8), None)
        self._scales, self._zeros = scales.flatten(), torch.zeros(1, dtype=torch.long)
        self._bias = linear.bias

    def forward(self, x: Tensor) -> Any:
        rows, scales = _rotated(x, _LEVELS)
        product = torch.ops.onednn.qlinear_pointwise(
            rows.add_(_LEVELS + 1.5).to(torch.uint8), 1.0, _LEVELS + 1,
            self._weight, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], "",
        ).mul_(scales)  # fmt: skip
        return product if self._bias is None else product.add_(self._bias)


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
