"""The `cod` command. `cod NAME` is done by the `main` of `cod_NAME.py`.

A `main` returns only if all its work is done. Otherwise it raises, and `messages.report_error`
gives the exit status.

NumPy and pandas are imported only once the arguments are parsed, so that `cod --help` is instant.
"""

import gc
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from functools import cache
from importlib import import_module
from typing import Any

from cod_lib.cli.arguments import make_parser
from cod_lib.cli.forking import serving
from cod_lib.cli.streams import TolerantStream, open_closed_streams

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
        The exit status: 0 for success, 1 if some work failed, 2 for a mistake in the input, and 3
        if a limit of `--fail-above` was passed.
    """
    return _run(argv, forks_kernels=False)


def program() -> int:
    """The `cod` program itself.

    Only here are kernels forked, since multiprocessing would run a caller's script again in each.
    """
    open_closed_streams()
    gc.set_threshold(50_000)  # importing makes many objects, and no garbage
    status = _run(None, forks_kernels=True)
    gc.freeze()  # nor need they be collected at exit
    return status


def _run(argv: Sequence[str] | None, forks_kernels: bool) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))  # so that cleaning up happens
    output = TolerantStream(sys.stdout)
    with redirect_stdout(output), redirect_stderr(TolerantStream(sys.stderr)):
        try:
            status = _status_of(argv, forks_kernels)
        except SystemExit as stop:
            if stop.code or not output.error:
                raise
            status = 0  # the help was all that there was to write
        if output.error:
            print(f"cod: Cannot write the output: {output.error.strerror}.", file=sys.stderr)
            return status or 2
    return status


def _status_of(argv: Sequence[str] | None, forks_kernels: bool) -> int:
    name = None
    try:
        arguments = vars(make_parser().parse_args(argv))
        name = arguments.pop("command")
        has_notebooks = name in ("run", "distance", "diff") and arguments["out"]
        with serving() if has_notebooks and forks_kernels else nullcontext():
            _do(name, arguments)
    except BaseException as error:
        if isinstance(error, SystemExit) and (name is None or error.code == _TERMINATED):
            raise  # after --help, or SIGTERM
        from cod_lib.cli.messages import report_error

        return report_error(error)
    return 0


def _do(name: str, arguments: dict[str, Any]) -> None:
    from cod_lib.cli.messages import print_message, show_warnings_with

    with warnings.catch_warnings():
        print_once = cache(print_message)
        show_warnings_with(lambda warning: print_once(str(warning)))
        import_module(f"cod_lib.cli.cod_{name}").main(**arguments)
