"""The `cod` command: its arguments and its exit status. The work is in `cod_lib.commands`."""

import argparse
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NoReturn

from cod_lib import __version__
from cod_lib.errors import InputError, did_you_mean


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See: {self.prog} --help")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Each command refuses unknown flags itself, as only it can suggest its own."""
        arguments, unknown = super().parse_known_args(args, namespace)
        if unknown:
            flags = [flag for action in self._actions for flag in action.option_strings]
            flag = unknown[0].partition("=")[0]
            raise InputError(f"Unknown argument {flag!r}. {did_you_mean(flag, flags)}")
        return arguments, unknown


def _parser() -> _Parser:
    parser = _Parser(prog="cod", description="See how classifiers differ.")
    parser.add_argument("--version", action="version", version=f"cod-lib {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> Callable[..., Any]:
        return commands.add_parser(name, help=summary, description=summary).add_argument

    _run_arguments(command("run", "Execute the notebooks in order. By default, run the paper."))
    return parser


def _run_arguments(add: Callable[..., Any]) -> None:
    add("--tasks", nargs="+", metavar="TASK", help="bundled names or files (default: paper)")
    add("--algorithms", nargs="+", metavar="MARKER", help="such as wJ48 NB (default: paper)")
    add("--target", metavar="COLUMN", help="the class column of a file (default: the last)")
    add("--repeats", type=int, metavar="N", help="repeats of the cross-validation (default: 10)")
    add("--folds", type=int, metavar="N", help="folds in each repeat (default: 10)")
    add("--seed", type=int, metavar="N", help="decides the folds and the learners' seeds (0)")
    add("--jobs", type=int, metavar="N", help="worker processes (default: -1, one per core)")
    add("--source", choices=["bundled", "openml"], help="where the paper's tasks come from")
    add("--quick", action="store_true", help="a first look: a few small tasks and one repeat")
    add("--out", default="results/latest", metavar="DIR", help="(default: %(default)s)")


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = vars(_parser().parse_args(argv))
        command = import_module(f"cod_lib.commands.{arguments.pop('command')}")
        return command.main(**arguments)
    except InputError as error:
        print(f"cod: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\ncod: Interrupted. The same command goes on from here.", file=sys.stderr)
        return 130
