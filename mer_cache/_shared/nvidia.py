"""The machine's GPUs as their driver reports them, whether or not torch can use them."""

import os
import subprocess
from typing import NamedTuple

AFFECTS_RESULTS = False

VISIBLE = "CUDA_VISIBLE_DEVICES"
TIMEOUT_SECONDS = 30
ALLOCATIONS = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID")
GRANTS = (VISIBLE, "SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")


class Card(NamedTuple):
    """`capability` is CUDA's compute capability, such as (7, 0), which old drivers do not report."""

    uuid: str
    name: str
    driver: str
    capability: tuple[int, int] | None = None


def installed_cards() -> list[Card]:
    # A driver that does not know one of the fields reports none of them.
    for fields in ("uuid,name,driver_version,compute_cap", "uuid,name,driver_version"):
        if lines := [line for line in _ask(fields).splitlines() if line.startswith("GPU-")]:
            return [_card(*(cell.strip() for cell in line.split(","))) for line in lines]
    return []


def offered_cards() -> list[Card]:
    """The GPUs that this process is allowed to use."""
    if gpus_withheld():
        return []
    cards = installed_cards()
    if VISIBLE not in os.environ:
        return cards
    return [
        card
        for name in os.environ[VISIBLE].replace(",", " ").split()
        for index, card in enumerate(cards)
        if name == str(index) or card.uuid.startswith(name) or name.startswith("MIG-")
    ]


def gpus_withheld() -> bool:
    """Whether the user has hidden all GPUs, or this is a cluster's allocation that was granted none."""
    if VISIBLE in os.environ:
        return not os.environ[VISIBLE].strip().startswith((*"0123456789", "GPU-", "MIG-"))
    return any(name in os.environ for name in ALLOCATIONS) and not any(os.environ.get(name) for name in GRANTS)


def driver_awaits_restart() -> bool:
    """After an upgrade, the driver's libraries do not match the module that the kernel still runs."""
    return "version mismatch" in _ask("uuid")


def _card(uuid: str, name: str = "", driver: str = "", capability: str = "", *_: str) -> Card:
    major, _dot, minor = capability.partition(".")
    return Card(uuid, name, driver, (int(major), int(minor)) if major.isdecimal() and minor.isdecimal() else None)


def _ask(fields: str) -> str:
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return f"{answer.stdout}\n{answer.stderr}"
