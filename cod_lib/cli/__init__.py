"""The `cod` command. `cod NAME` is done by the `main` of `cod_NAME.py`.

A `main` returns only if all its work is done. Otherwise it raises, and `messages.report_error`
gives the exit status.

NumPy and pandas are imported only once the arguments are parsed, so that `cod --help` is instant.
"""

import gc
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext, redirect_stderr, redirect_stdout
from functools import cache
from importlib import import_module

from cod_lib.cli.arguments import parse
from cod_lib.cli.forking import serving
from cod_lib.cli.messages import TolerantStream, open_closed_streams, print_message, report_error
from cod_lib.core import InputWarning
from cod_lib.display import show_warnings_with

_TERMINATED = 128 + signal.SIGTERM


def main(argv: Sequence[str] | None = None) -> int:
    """Run a `cod` command from Python.

    Parameters
    ----------
    argv : list of str, optional
        The arguments after `cod`. By default those of this process.

    Returns
    -------
    int
        The exit status: 0 for success, 1 if some work failed, 2 for a mistake in the input or a
        gate that cannot judge, and 3 if the gate fails.
    """
    return _run(argv, forks_kernels=False)


def program() -> int:
    """The `cod` program itself.

    Only here are kernels forked, since multiprocessing would run a caller's script again in each.
    """
    open_closed_streams()
    # jsonschema would take over a second to load this optional checker, which no notebook needs.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    gc.set_threshold(50_000)  # importing makes many objects, and no garbage
    status = _run(None, forks_kernels=True)
    gc.freeze()  # nor need they be collected at exit
    return status


def _run(argv: Sequence[str] | None, forks_kernels: bool) -> int:
    output, print_once = TolerantStream(sys.stdout), cache(print_message)
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            usual = signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))  # to clean up
            stack.callback(signal.signal, signal.SIGTERM, usual)
        stack.enter_context(redirect_stdout(output))
        stack.enter_context(redirect_stderr(TolerantStream(sys.stderr)))
        stack.enter_context(warnings.catch_warnings(action="always", category=InputWarning))
        show_warnings_with(lambda warning: print_once(str(warning)))
        status = _status_of(argv, forks_kernels)
        if output.error:
            print_message(f"Cannot write the output: {output.error.strerror}.")
            return status or 2
    return status


def _status_of(argv: Sequence[str] | None, forks_kernels: bool) -> int:
    name = None
    try:
        name, given, options = parse(argv)
        has_notebooks = name in ("run", "distance", "diff") and given.out
        with serving() if has_notebooks and forks_kernels else nullcontext():
            import_module(f"cod_lib.cli.cod_{name}").main(given, options)
    except BaseException as error:
        if isinstance(error, SystemExit) and error.code == _TERMINATED:
            raise
        if name or not isinstance(error, SystemExit):  # argparse exits after its help
            return report_error(error)
    return 0
