"""The device to compute on, and its fastest safe precision."""

import numpy as np
import torch


def best_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    # cuDNN's attention makes a plan for each new shape, and batches by length keep changing it.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda")


def on_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """From pinned memory, a copy to the GPU does not wait for the work queued before it."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bf16 itself. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device, wanted: bool = True) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and has_bf16(device))
