"""The device to compute on, and its fastest safe precision."""

import re
import warnings

import numpy as np
import torch


class NoGpuError(Exception):
    """`cuda` was asked for, and there is no GPU that this torch can use."""


def best_device(choice: str = "auto") -> torch.device:
    """The device for a `device` setting: `cpu`, `cuda`, or `auto` for a GPU if one is usable."""
    if choice != "cpu" and has_usable_gpu():
        # cuDNN's attention makes a plan for each new shape, and batches keep changing it.
        torch.backends.cuda.enable_cudnn_sdp(False)
        return torch.device("cuda")
    if choice == "cuda":
        raise NoGpuError
    return torch.device("cpu")


def has_usable_gpu() -> bool:
    """Whether torch finds a GPU and has kernels for it. `is_available` tells only the first."""
    with warnings.catch_warnings(action="ignore"):  # the run explains an unusable GPU itself
        if not torch.cuda.is_available():
            return False
        if torch.version.hip:
            return True
        card = torch.cuda.get_device_capability()
        return any(runs_on(architecture, card) for architecture in torch.cuda.get_arch_list())


def runs_on(architecture: str, card: tuple[int, int]) -> bool:
    """Whether code built for, say, `sm_80` runs on a card of this compute capability.

    Machine code (`sm_`) also runs on later minor versions, and PTX (`compute_`) on all later ones.
    """
    built = divmod(int(re.sub(r"\D", "", architecture)), 10)
    return built <= card and (architecture.startswith("compute_") or built[0] == card[0])


def on_device(values: np.ndarray | torch.Tensor, device: torch.device) -> torch.Tensor:
    """The values as a tensor there. From pinned memory, the copy does not wait for the GPU."""
    tensor = torch.as_tensor(values)
    if tensor.is_cpu and device.type == "cuda":
        tensor = tensor.contiguous().pin_memory()
    return tensor.to(device, non_blocking=tensor.is_cpu)


def places_of(mask: torch.Tensor, device: torch.device) -> torch.Tensor:
    """The flat indices of a mask's true values, there. Indexing by a mask waits for a GPU."""
    return on_device(mask.flatten().nonzero()[:, 0], device)


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bf16 itself. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu.get_capabilities().get("avx512_bf16", False)


def has_vnni() -> bool:
    """Whether the CPU multiplies bytes itself."""
    return torch.cpu.get_capabilities().get("avx512_vnni", False)


def mixed_precision(device: torch.device, wanted: bool = True) -> torch.autocast:
    """A context that computes in bf16, where that is faster."""
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and has_bf16(device))
