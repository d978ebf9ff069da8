"""What each command accepts. A flag that is also an option in Python comes from the settings."""

import argparse
from collections.abc import Callable, Collection
from typing import Any, NoReturn

from cod_lib import __version__
from cod_lib.core.errors import InputError, did_you_mean
from cod_lib.settings import (
    OPTIONS,
    Fitting,
    Judging,
    ReadingPredictions,
    ReadingTasks,
    flag_of,
    help_of,
    options_of,
)

_Add = Callable[..., Any]
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}  # a repeated flag adds to its values
_OUT = "Where the results go. The default is %(default)s."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See: {self.prog} --help")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Each command refuses unknown flags itself, as only it can suggest its own."""
        arguments, unknown = super().parse_known_args(args, namespace)
        if unknown:
            flag, flags = unknown[0].partition("=")[0], map(flag_of, vars(arguments))
            raise InputError(f"Unknown argument {flag!r}. {did_you_mean(flag, flags)}")
        return arguments, unknown


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="cod",
        description="See how models differ. Classifier Output Difference (COD) is the share of "
        "cases on which two models disagree. A task is a dataset, and the paper is On the "
        "Structure of Algorithm Spaces, whose experiment cod run repeats by default.",
    )
    parser.add_argument("--version", action="version", version=f"cod-lib {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (declare, summary) in _COMMANDS.items():
        declare(commands.add_parser(name, help=summary, description=summary).add_argument)
    return parser


def _options(add: _Add, names: Collection[str], required: Collection[str] = ()) -> None:
    """One that is not given is None, which stands for its default."""
    for name in names:
        if (flag := OPTIONS[name].metadata["kind"].flag) is not None:
            text = help_of(OPTIONS[name]).replace("%", "%%")
            add(flag_of(name), **flag, default=None, required=name in required, help=text)


def _run(add: _Add) -> None:
    add(
        "--tasks",
        **_SEVERAL,
        metavar="TASK",
        help="The datasets: files, names of bundled ones, openml:ID, openml-suite:ID, "
        "replication (30 more) or paper (its 30, the default).",
    )
    add(
        "--algorithms",
        **_SEVERAL,
        metavar="MODEL",
        help="The models: short names such as RF, import paths as in 'sklearn.svm.SVC(C=10)', "
        "paper (its 17, the default), modern (nine from scikit-learn), all (both) or "
        "atlas (five more, from the extra of that name).",
    )
    add("--quick", action="store_true", help="A first look: a few small datasets and one repeat.")
    add("--out", default="results/latest", metavar="DIR", help=_OUT)
    add("--notebooks", metavar="DIR", help="Execute these copies, made by cod init.")
    _options(add, options_of(ReadingTasks, Fitting, Judging))


def _distance(add: _Add) -> None:
    layouts = "A column per model, a file per model, or the folders of runs or of lm-eval."
    add("files", nargs="+", metavar="FILE", help=layouts)
    add("--out", metavar="DIR", help="Also save them here, and execute the notebooks on them.")
    add("--disagree", nargs=2, metavar="MODEL", help="Print the rows on which these two differ.")
    spread = "For several runs, print each pair's mean distance and its spread over them."
    add("--over-runs", action="store_true", help=spread)
    _options(add, options_of(ReadingPredictions, Judging))


def _diff(add: _Add) -> None:
    add("files", nargs="+", metavar="FILE", help="Whatever cod distance reads.")
    harm = "Exit with status 3 on any confirmed harm, overall or in a segment."
    add("--fail-if-worse", action="store_true", help=harm)
    add(
        "--fail-above",
        **_SEVERAL,
        metavar="MEASURE=LIMIT",
        help="Exit with status 3 if a limit is passed, as in worse=0.005. The measures: worse (the "
        "loss in the metric), slice_worse (the loss in a segment), changed (the share of answers "
        "that differ) and broken (the share that were right and are now wrong).",
    )
    sample = "Print N random rows on which the two disagree, as CSV, for you to label."
    add("--to-label", type=int, metavar="N", help=sample)
    partial = "A blank truth is a row without a label yet. It may be in the FILE from --to-label."
    add("--partial-truth", nargs="?", const="", metavar="FILE", help=partial)
    add("--json", action="store_true", help="Print the numbers for a script.")
    add("--out", metavar="DIR", help="Also save the tables and a report, as cod distance does.")
    _options(add, options_of(Judging, ReadingPredictions), required=["old", "new"])


def _scores(add: _Add) -> None:
    add("files", nargs="+", metavar="FILE", help="From Azure ML, Weka, scikit-learn or cod run.")
    add("--out", default="results/scores", metavar="DIR", help=_OUT)
    add("--names", **_SEVERAL, metavar="NAME", help="A model's name for each file.")
    add("--columns-are-models", action="store_true", help="A column is a model, and not a metric.")
    add("--measures", **_SEVERAL, metavar="MEASURE", help="Draw only these metrics.")
    _options(add, ["model", "fold", "repeat", "task", "where", "drop", "detail", "whiskers"])


def _next(add: _Add) -> None:
    add("--tried", **_SEVERAL, metavar="NAME=ACCURACY", help="Such as MLP=0.91 DTe=78%%.")
    add("--run", metavar="DIR", help="Read what was tried from the --out of a cod run.")
    add("--task", help="Which of that run's datasets, if it has several.")
    add("--candidates", **_SEVERAL, metavar="NAME", help="Choose among these, or paper or modern.")
    add("--top", type=int, default=5, metavar="N", help="How many to show. The default is 5.")


def _report(add: _Add) -> None:
    add("folder", metavar="DIR", help="The --out of an earlier command, or of the notebooks.")
    _options(add, ["no_rows"])


_COMMANDS: dict[str, tuple[Callable[[_Add], None], str]] = {
    "run": (_run, "Cross-validate models on datasets, compare them, and write a report."),
    "distance": (_distance, "Print how often each two models' predictions disagree (COD)."),
    "diff": (_diff, "Say whether a new model beats an old one, and whom it harms."),
    "scores": (_scores, "Draw boxplots of the scores by fold that other tools saved."),
    "next": (_next, "Say which algorithm to try next, and why."),
    "report": (_report, "Build report.html from a folder of predictions."),
    "init": (lambda add: add("folder", metavar="DIR"), "Copy the notebooks out for editing."),
}
