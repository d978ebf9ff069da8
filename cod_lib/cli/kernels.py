"""The kernels in which papermill executes our notebooks."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner
from traitlets import default
from traitlets.config import Config

from cod_lib.cli import forking


class ThisPython(AsyncKernelManager):
    """Runs the current interpreter, whichever one the user's `python3` kernelspec names."""

    @default("kernel_spec_manager")
    def _without_kernelspecs(self) -> KernelSpecManager:
        return KernelSpecManager(kernel_dirs=[])

    async def _async_pre_start_kernel(self, **options: Any) -> Any:
        if forking.servers:
            self.provisioner = _Forked(kernel_spec=self.kernel_spec, parent=self)
        return await super()._async_pre_start_kernel(**options)


class _Forked(LocalProvisioner):
    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        self.pid = self.pgid = forking.fork_kernel(cmd[cmd.index("-f") :], options["env"])
        self.process = _Grandchild(self.pid)
        return self.connection_info


class _Grandchild(psutil.Process):
    """What jupyter_client uses of a `Popen`."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        with suppress(psutil.NoSuchProcess):
            return 0 if self.status() == psutil.STATUS_ZOMBIE else None
        return 0

    def wait(self, timeout: float | None = None) -> int:
        return 0

    def send_signal(self, sig: int) -> None:
        with suppress(psutil.NoSuchProcess):
            super().send_signal(sig)


def kernel_config(scratch: str) -> Config:
    """Local sockets in place of unencrypted TCP, where the system has them."""
    sockets = str(Path(scratch, "k"))
    usable = os.name == "posix" and len(sockets) < 100  # a socket's path is limited
    return Config({"KernelManager": {"transport": "ipc", "ip": sockets}} if usable else {})
