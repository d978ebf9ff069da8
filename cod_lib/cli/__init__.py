"""The `cod` command. `cod NAME` is done by the `main` of `cod_NAME.py`.

NumPy and pandas are imported only once the arguments are parsed, so that `cod --help` is instant.
"""

import gc
import io
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache
from importlib import import_module
from typing import Any

from cod_lib.cli.arguments import make_parser
from cod_lib.cli.forking import serving


def main(argv: Sequence[str] | None = None) -> int:
    """Run a `cod` command from Python, and return its exit status.

    `argv` holds the arguments after `cod`, by default those of this process.
    """
    return _run(argv, forks_kernels=False)


def program() -> int:
    """The `cod` program itself.

    Only here are kernels forked, since multiprocessing would run a caller's script again in each.
    """
    gc.set_threshold(50_000)  # importing makes many objects, and no garbage
    status = _run(None, forks_kernels=True)
    gc.freeze()  # nor need they be collected at exit
    return status


def _run(argv: Sequence[str] | None, forks_kernels: bool) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that cleaning up happens
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = vars(make_parser().parse_args(argv))
        name = arguments.pop("command")
        has_notebooks = name in ("run", "distance", "diff") and arguments["out"]
        with serving() if has_notebooks and forks_kernels else nullcontext():
            return _do(name, arguments)
    except (Exception, KeyboardInterrupt) as error:
        from cod_lib.cli.messages import report_error

        return report_error(error)


def _do(name: str, arguments: dict[str, Any]) -> int:
    from cod_lib.cli.messages import print_message, show_warnings_with

    with warnings.catch_warnings():
        print_once = cache(print_message)
        show_warnings_with(lambda warning: print_once(str(warning)))
        status = import_module(f"cod_lib.cli.cod_{name}").main(**arguments)
    sys.stdout.flush()
    return status
