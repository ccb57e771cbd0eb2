"""Where training runs, and in what precision."""

from functools import cache

import torch
from llvmlite.binding import get_host_cpu_features


def device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def mixed_precision() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=has_bfloat16())


@cache
def has_bfloat16() -> bool:
    """In hardware. Emulated, it is several times slower than float32."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device().type == "cpu" and bool(get_host_cpu_features().get("avx512bf16"))
