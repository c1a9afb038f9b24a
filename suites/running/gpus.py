"""Finds the visible GPUs, and lends them to jobs."""

import glob
import os
import shutil
import subprocess

VISIBILITY_VARIABLES = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")
# The files through which each kind of device is reached. A container has only those that it was given.
_DEVICE_FILES = {
    "cuda": "/dev/nvidia[0-9]*",
    "amd": "/dev/dri/renderD*",
    "xpu": "/dev/dri/renderD*",
    "npu": "/dev/davinci[0-9]*",
}


class GpuPool:
    def __init__(self, devices: list[str], variable: str = VISIBILITY_VARIABLES[0]) -> None:
        self.devices, self.variable = devices, variable
        self._free = set(devices)

    @classmethod
    def visible(cls) -> "GpuPool":
        for variable in VISIBILITY_VARIABLES:
            if variable in os.environ:
                devices = [device.strip() for device in os.environ[variable].split(",")]
                devices = devices[: devices.index("-1")] if "-1" in devices else devices  # as the driver reads it
                return cls([device for device in dict.fromkeys(devices) if device], variable)
        return cls(_nvidia_devices())

    def take(self, need: int) -> list[str] | None:
        """Free devices for a job, or None while it has to wait. A need beyond the machine gets all there is."""
        need = min(need, len(self.devices))
        taken = [device for device in self.devices if device in self._free][:need]
        if len(taken) < need:
            return None
        self._free.difference_update(taken)
        return taken

    def give_back(self, devices: list[str]) -> None:
        self._free.update(devices)

    def environment(self, devices: list[str]) -> dict[str, str]:
        """A job that has the whole machine sees it as the caller does."""
        return {self.variable: ",".join(devices)} if 0 < len(devices) < len(self.devices) else {}


def count_devices(kind: str) -> int | None:
    """How many devices of a kind this process can use. None if there is no way to tell."""
    has_tool = kind == "cuda" and shutil.which("nvidia-smi")
    if has_tool and not _nvidia_devices():  # the driver has failed, whatever the variables say
        return 0
    if has_tool or (kind in ("cuda", "amd") and any(name in os.environ for name in VISIBILITY_VARIABLES)):
        return len(GpuPool.visible().devices)
    return len(glob.glob(_DEVICE_FILES[kind])) if kind in _DEVICE_FILES else None


def _nvidia_devices() -> list[str]:
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    return [str(number) for number in range(sum(line.startswith("GPU ") for line in listing.splitlines()))]
