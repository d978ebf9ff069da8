"""The `cod` command and its exit status. `cod NAME` is done by the `main` of `cod_NAME.py`."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache
from importlib import import_module

from cod_lib.cli.arguments import make_parser
from cod_lib.cli.forking import prepare_imports, serving
from cod_lib.errors import InputError, NotebookError, show_warnings_with


def main(argv: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that cleaning up happens
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            tell_once = cache(_tell)
            show_warnings_with(lambda warning: tell_once(str(warning)))
            arguments = vars(make_parser().parse_args(argv))
            name = arguments.pop("command")
            has_notebooks = name in ("run", "distance", "diff") and arguments["out"]
            is_the_command = argv is None  # and not a call from a program, which has a past
            if has_notebooks and is_the_command:
                prepare_imports()
            command = import_module(f"cod_lib.cli.cod_{name}")
            with serving(only_imported=is_the_command) if has_notebooks else nullcontext():
                status = command.main(**arguments)
        sys.stdout.flush()
        return status
    except InputError as error:
        _tell(str(error))
        return 2
    except NotebookError as error:
        _tell(str(error))
        return 1
    except BrokenPipeError:  # whoever was reading, such as head, has had enough
        _give_up_printing()
        return 0
    except OSError as error:  # a full disk, or a folder that has gone
        _tell(f"Cannot write {error.filename or 'the output'}: {error.strerror or error}.")
        _give_up_printing()
        return 2
    except KeyboardInterrupt:
        print("\ncod: Interrupted. The same command goes on from here.", file=sys.stderr)
        return 130


def _tell(message: str) -> None:
    print(f"cod: {message}", file=sys.stderr)


def _give_up_printing() -> None:
    """Python would try again as it exits, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
