"""Start kernels by forking them from a process that has already imported the libraries.

Importing is most of a small notebook's time. The process is multiprocessing's fork server, in
which no notebook ever runs, so none can leave anything behind for the next.
"""

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import entry_points
from multiprocessing import forkserver

import psutil

from cod_lib.processes import MAY_FORK, SAFE_PATH, safe_path

PROVISIONER = "cod-lib-fork"  # pyproject.toml registers `ForkingProvisioner` under this name
# A user's notebook may import from the current folder, which must hide no library.
USERS_CODE = "--IPKernelApp.exec_lines=__import__('sys').path.append('')"
_ENVIRONMENT = {
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",  # a kernel would set it too late
    "OPENBLAS_NUM_THREADS": "1",  # kernels run side by side
    "PYDEVD_DISABLE_FILE_VALIDATION": "1",  # hides a remark that is only for debugging
}

is_serving = threading.Event()


@contextmanager
def serving() -> Iterator[None]:
    """Start the server, which imports while the command checks its input.

    Only on Linux is forking both available and safe. Elsewhere kernels start in the usual way.
    """
    registered = entry_points(group="jupyter_client.kernel_provisioners", name=PROVISIONER)
    # The server's socket lies there, and the length of a socket's path is limited.
    if sys.platform != "linux" or not registered or len(os.fsencode(tempfile.gettempdir())) > 70:
        yield
        return
    os.environ.update(_ENVIRONMENT | os.environ)
    # The kernel comes first: cod_lib shows warnings as notes only where it finds one.
    multiprocessing.set_forkserver_preload(["ipykernel.kernelapp", "cod_lib.cli.preloading"])
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command alone
    with safe_path():
        forkserver.ensure_running()
    signal.signal(signal.SIGINT, usual)
    is_serving.set()
    try:
        yield
    finally:  # or it would hold our output open until it had imported, and tidied up
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                child.kill()


def fork_kernel(
    arguments: list[str], environment: dict[str, str]
) -> multiprocessing.process.BaseProcess:
    context = multiprocessing.get_context("forkserver")
    kernel = context.Process(target=_be_kernel, args=(arguments, environment))
    with safe_path():  # it starts the server again, if that has died
        kernel.start()
    return kernel


def _be_kernel(arguments: list[str], environment: dict[str, str]) -> None:
    import numpy as np
    from ipykernel.kernelapp import IPKernelApp

    os.setsid()  # as jupyter_client does, so that a signal reaches the kernel's workers too
    os.environ.pop(SAFE_PATH, None)
    os.environ.update(environment | {MAY_FORK: "1"} if USERS_CODE not in arguments else environment)
    np.random.seed()  # noqa: NPY002
    threading.Thread(target=_exit_with_command, daemon=True).start()
    sys.argv = ["ipykernel_launcher", *arguments]
    IPKernelApp.launch_instance()


def _exit_with_command() -> None:
    if command := multiprocessing.parent_process():
        command.join()
        os._exit(1)
