"""A process that imports what notebooks need, once, and forks a fresh kernel for each.

Importing is most of a small notebook's time. No notebook ever runs here, so none can leave
anything behind for the next.
"""

import gc
import json
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn, TextIO

_FOR_ALL = ["ipykernel.kernelapp", "ipykernel.debugger", "cod_lib.notebook", "pyarrow.feather"]
# Loaded while the first notebook runs.
_FOR_THE_REST = [
    "cod_lib.plots",
    "cod_lib.api",
    "cod_lib.measures.space",
    "cod_lib.running",
    "scipy.cluster.hierarchy",
]
_FOR_THE_REST += ["matplotlib.backends.backend_svg", "networkx", "plotly.graph_objects"]

servers: list[tuple[TextIO, TextIO]] = []  # the pipes to and from one, while `serving`
_one_at_a_time = threading.Lock()


def prepare_imports() -> None:
    """Settings that must come before the imports, in a process that kernels are forked from."""
    # A kernel sets this as it starts, which for us is too late.
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")  # a remark for debugging only
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # kernels run side by side
    skip_unused_grammar()


def skip_unused_grammar() -> None:
    """jsonschema, which nbformat imports, would spend over a second on it."""
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


@contextmanager
def serving(only_imported: bool) -> Iterator[None]:
    """Enter early, so that it imports meanwhile. Only on Linux is forking both there and safe.

    A process that has `only_imported` so far shares that work and memory with the server.
    """
    if sys.platform != "linux":
        yield
        return
    (its_input, requests), (replies, its_output) = os.pipe(), os.pipe()
    if only_imported:
        gc.freeze()
    if not (pid := os.fork()):
        os.setsid()
        os.dup2(its_input, 0)
        os.dup2(its_output, 1)
        for end in (its_input, requests, replies, its_output):
            os.close(end)
        if not only_imported:
            os.execv(sys.executable, [sys.executable, "-P", __file__])
        _serve()
    os.close(its_input)
    os.close(its_output)
    with os.fdopen(requests, "w") as to_server, os.fdopen(replies) as from_server:
        servers.append((to_server, from_server))
        try:
            yield
        finally:
            servers.pop()
            with suppress(ProcessLookupError, ChildProcessError):  # an interrupt may have ended it
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def fork_kernel(arguments: list[str], environment: dict[str, str]) -> int:
    """The new kernel's process id."""
    requests, replies = servers[-1]
    with _one_at_a_time:
        print(json.dumps([arguments, environment]), file=requests, flush=True)
        return int(replies.readline())


def _serve() -> NoReturn:
    """Until its input closes, as it does however the command ends."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    gc.disable()  # nothing that is imported becomes garbage
    sys.path.append(str(Path(__file__).parents[2]))
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    prepare_imports()
    for name in _FOR_ALL:
        import_module(name)
    signal.signal(signal.SIGCHLD, _reap)
    for request in sys.stdin:
        gc.freeze()  # or the collector would copy all this memory into each kernel
        if not (pid := os.fork()):
            replies.close()
            _become_kernel(*json.loads(request))
        print(pid, file=replies, flush=True)
        for name in _FOR_THE_REST:
            import_module(name)
    sys.exit()


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _become_kernel(arguments: list[str], environment: dict[str, str]) -> None:
    import numpy as np
    from ipykernel.kernelapp import IPKernelApp

    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.environ.update(environment)
    gc.enable()
    gc.set_threshold(50_000)  # drawing makes many small objects
    np.random.seed()  # noqa: NPY002
    sys.argv = ["ipykernel_launcher", *arguments]
    IPKernelApp.launch_instance(parent_handle=os.getppid())
    sys.exit()


if __name__ == "__main__":
    _serve()
