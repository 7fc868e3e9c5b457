"""Mixed-precision training in bfloat16, on hardware that supports it."""

import torch


def use_mixed_precision(device: torch.device) -> torch.autocast:
    """Return a bfloat16 autocast context, which is disabled on a CPU without AVX-512.

    Such a CPU has no fast bfloat16 kernels and runs many times slower than in float32.
    """
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    is_supported = device.type == "cuda" or (device.type == "cpu" and has_avx512)
    return torch.autocast(device.type if is_supported else "cpu", torch.bfloat16, enabled=is_supported)
