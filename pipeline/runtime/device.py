"""Say which device a run uses, and why a GPU in the machine cannot be used."""

import os
import re
import subprocess
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ...settings.load import Device
from ...storage.errors import UserError

PCI = Path("/sys/bus/pci/devices")
NVIDIA, DISPLAY_CONTROLLER = "0x10de", "0x03"
QUERY = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]


class Card(NamedTuple):
    name: str
    driver: int  # its major version
    capability: float


class Build(NamedTuple):
    """One of PyTorch's builds for CUDA, and what it needs."""

    cuda: str
    driver: int
    oldest: float  # compute capabilities
    newest: float


BUILDS = (Build("13.0", 580, 7.5, float("inf")), Build("12.6", 525, 5.0, 9.0))


def describe_device(choice: Device) -> str:
    """One line on the device that this setting gives. Unless it is `cpu`, torch is imported."""
    if choice == "cpu":
        return "Using the CPU, as the setting device=cpu asks."
    import torch

    from ...models.device import has_usable_gpu

    if has_usable_gpu():
        return f"Using the GPU: {torch.cuda.get_device_name()}."
    fault = gpu_fault(torch.__version__.partition("+")[0], torch.version.cuda)
    if choice == "cuda":
        raise UserError(
            f"device=cuda needs a GPU, but {fault or 'no NVIDIA GPU was found.'} "
            "To use the CPU, set device=auto."
        )
    return f"Using the CPU, since {fault or 'no NVIDIA GPU was found.'}"


def describe_precision() -> str:
    """The number formats that the networks use on this CPU."""
    import torch

    from ...models.device import has_bf16, has_vnni

    slower = "fp32, which is slower (no AVX-512 {})"
    training = "bf16" if has_bf16(torch.device("cpu")) else slower.format("BF16")
    answering = "int8" if has_vnni() else slower.format("VNNI")
    return f"they train in {training} and answer in {answering}"


def gpu_fault(torch_version: str, cuda: str | None) -> str | None:
    """Why a torch built for this CUDA cannot use the machine's GPU, and the remedy."""
    if not (card := next(iter(listed_cards()), None)):
        if not has_nvidia_hardware():
            return None
        return (
            "the NVIDIA GPU has no working driver (`nvidia-smi` lists no card). "
            f"Install version {BUILDS[0].driver} or later; in Docker, add --gpus all."
        )
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES hides the {card.name}. Unset it to use the card."
    fitting = [build for build in BUILDS if build.oldest <= card.capability <= build.newest]
    if not fitting:
        return f"the {card.name} (compute capability {card.capability}) is too old for PyTorch."
    build = next((build for build in fitting if build.driver <= card.driver), fitting[0])
    needs = [f"NVIDIA's driver {build.driver} or later"] * (card.driver < build.driver)
    if cuda != build.cuda:
        needs.append(f"PyTorch {torch_version} built for CUDA {build.cuda}")
    remedy = f"Install {' and '.join(needs)}." if needs else "Check it with `nvidia-smi`."
    return f"the {card.name} cannot be used: {mismatch(card, cuda)}. {remedy}"


def mismatch(card: Card, cuda: str | None) -> str:
    """What keeps this card and a torch built for this CUDA apart."""
    import torch

    if not cuda:
        return "this PyTorch is built for the CPU only"
    least = next((build.driver for build in BUILDS if build.cuda[:2] == cuda[:2]), 0)
    if card.driver < least:
        return f"its driver, {card.driver}, is too old for this PyTorch's CUDA {cuda}"
    if torch.cuda.is_available():
        return f"this PyTorch has no kernels for its compute capability, {card.capability}"
    return f"CUDA {cuda} does not start"


def gpu_ids(choice: Device) -> list[str]:
    """The GPUs that training may be given, as values for CUDA_VISIBLE_DEVICES.

    Torch is not asked, so an unusable card is listed too. A trainer given one uses the CPU.
    """
    cards = [] if choice == "cpu" else [str(number) for number in range(len(listed_cards()))]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None or not cards:
        return cards
    return [*takewhile(lambda name: name not in ("", "-1"), map(str.strip, visible.split(",")))]


def listed_cards() -> list[Card]:
    """The GPUs that NVIDIA's driver lists, whatever torch makes of them."""
    try:
        listed = subprocess.run(QUERY, capture_output=True, text=True, timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    found = re.findall(r"(.+), (\d+)[\d.]*, (\d+\.\d+)", listed)
    return [Card(name, int(driver), float(capability)) for name, driver, capability in found]


def has_nvidia_hardware() -> bool:
    """Whether Linux sees an NVIDIA card. It needs no driver for that."""
    return any(
        vendor.read_text().strip() == NVIDIA
        and vendor.with_name("class").read_text().startswith(DISPLAY_CONTROLLER)
        for vendor in PCI.glob("*/vendor")
    )
