"""The kernels in which papermill executes our notebooks."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from jupyter_client.channels import AsyncZMQSocketChannel
from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner
from traitlets.config import Config

from cod_lib.cli import forking


class ThisPython(AsyncKernelManager):
    """Runs the current interpreter, whichever one the user's `python3` kernelspec names."""

    @property
    def kernel_spec(self) -> KernelSpec:
        command = [sys.executable, "-P", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        forked = {"kernel_provisioner": {"provisioner_name": forking.PROVISIONER}}
        metadata = forked if forking.is_serving.is_set() else {}
        return KernelSpec(argv=command, language="python", metadata=metadata)

    def client(self, **options: Any) -> Any:
        client = super().client(iopub_channel_class=_Outputs, **options)
        client.context.reconnect_ivl = 10  # milliseconds between tries, until the kernel listens
        return client


class _Outputs(AsyncZMQSocketChannel):
    """A new client waits until this has been silent for 0.2 s, but a notebook needs no silence."""

    async def get_msg(self, timeout: float | None = None) -> Any:  # type: ignore[override]
        return await super().get_msg(timeout and timeout / 20)


class ForkingProvisioner(LocalProvisioner):
    """A kernel provisioner, in jupyter_client's terms, whose kernels come from `fork_kernel`."""

    process: Any  # multiprocessing's, so the methods that count on a Popen are replaced

    async def launch_kernel(self, cmd: list[str], **options: Any) -> KernelConnectionInfo:
        self.process = forking.fork_kernel(cmd[cmd.index("-f") :], options["env"])
        return self.connection_info

    async def poll(self) -> int | None:
        return self.process.exitcode if self.has_process else 0

    async def wait(self) -> int | None:
        self.process.join()
        status = self.process.exitcode
        self.process = None
        return status

    async def send_signal(self, signum: int) -> None:
        with suppress(ProcessLookupError):
            if self.has_process:
                os.killpg(self.process.pid, signum)

    async def kill(self, restart: bool = False) -> None:
        await super().kill(restart)
        self.process.kill()  # in case it has no process group yet
        self.process.join()  # or the manager would look again only in a tenth of a second


def kernel_config(scratch: str) -> Config:
    """Local sockets in place of unencrypted TCP, where the system has them."""
    sockets = str(Path(scratch, "k"))
    usable = os.name == "posix" and len(sockets) < 100  # a socket's path is limited
    return Config({"KernelManager": {"transport": "ipc", "ip": sockets}} if usable else {})
