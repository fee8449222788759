"""Compiles and calls the kernels in `avx2.c`."""

import ctypes
import logging
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

log = logging.getLogger("evosmith")

# These are the sizes of the kernel's constants and structures.
_BLOCK = 64
_COLUMNS = 16
_INPUTS_BYTES = _BLOCK + 4
_WEIGHTS_BYTES = _COLUMNS * (_BLOCK + 4)

_FLAGS = ("-O3", "-mavx2", "-mfma", "-mf16c", "-fopenmp", "-fno-math-errno", "-shared", "-fPIC")
_AVX512_FLAGS = ("-mavx512bw", "-mavx512vl")


def has_vnni() -> bool:
    capabilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()  # Older versions lack it.
    return bool(torch.cpu._is_vnni_supported() or capabilities.get("avx_vnni"))


@cache
def compiled_kernel() -> ctypes.CDLL | None:
    """The kernels, which compile in seconds. None if this processor has no use for them, or no C compiler."""
    if has_vnni() or not torch.cpu._is_avx2_supported():
        return None
    flags = _FLAGS + _AVX512_FLAGS if torch.cpu._is_avx512_supported() else _FLAGS
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        source, library = Path(__file__).with_suffix(".c"), Path(folder, "avx2.so")
        try:
            subprocess.run(["cc", *flags, source, "-o", library, "-lm"], check=True, capture_output=True)
            return ctypes.CDLL(str(library))
        except (OSError, subprocess.CalledProcessError):
            log.info("With a C compiler that has OpenMP, such as gcc, the embedded model would run faster here.")
            return None


class Avx2Linear(nn.Module):
    """As `Int8Linear`, but each block of an input has a scale of its own."""

    def __init__(self, linear: nn.Linear, kernel: ctypes.CDLL) -> None:
        super().__init__()
        self._kernel, self._bias, self._width = kernel, linear.bias, linear.out_features
        weight = linear.weight.detach().float().contiguous()
        if spare := -len(weight) % _COLUMNS:
            weight = nn.functional.pad(weight, (0, 0, 0, spare))
        self._columns, self._blocks = len(weight), linear.in_features // _BLOCK
        self._packed = torch.empty(self._columns // _COLUMNS * self._blocks * _WEIGHTS_BYTES, dtype=torch.uint8)
        self._scales = torch.empty(self._columns, dtype=torch.float32)
        kernel.pack(*_arguments(weight, self._columns, self._blocks, self._packed, self._scales))

    def forward(self, x: Tensor) -> Tensor:
        x = x.float().contiguous()
        rows = x.numel() // (self._blocks * _BLOCK)
        rounded = torch.empty(rows * self._blocks * _INPUTS_BYTES, dtype=torch.uint8)
        product = x.new_empty(*x.shape[:-1], self._columns)
        sizes = rows, self._columns, self._blocks
        self._kernel.multiply(*_arguments(x, *sizes, self._packed, self._scales, rounded, product))
        product = product[..., : self._width]
        return product if self._bias is None else product + self._bias


def attend(kernel: ctypes.CDLL, queries: Tensor, cache: Tensor, old: int) -> Tensor:
    """Causal attention of scaled `queries` (heads, new, width), after `old` tokens, over a float16 `Cache` layer."""
    queries = queries.float().contiguous()
    heads, new, width = queries.shape
    _, shared_heads, capacity, _ = cache.shape
    attended = torch.empty_like(queries)
    cache = cache.contiguous()
    kernel.attend(*_arguments(queries, cache, heads, heads // shared_heads, capacity, width, old, new, attended))
    return attended


def _arguments(*values: Tensor | int) -> list[ctypes.c_void_p | int]:
    """Tensors as pointers, followed by the number of threads, which every kernel takes last."""
    converted = [ctypes.c_void_p(value.data_ptr()) if isinstance(value, Tensor) else value for value in values]
    return [*converted, torch.get_num_threads()]
