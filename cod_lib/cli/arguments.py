"""What each command accepts: the fields of its class, and those of the settings in its `options`.

A class's docstring is the command's summary, and that under a field is the flag's help.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NoReturn

from cod_lib import __version__, settings
from cod_lib.core import InputError, did_you_mean
from cod_lib.settings import SWITCH, Judging, Kind, option, options_of, several, text, whole

_POSITIONAL = ("files", "folder")
_FILES = Kind({"nargs": "+", "metavar": "FILE"})
_FOLDER = text("DIR")


@dataclass
class Run:
    """Cross-validate models on datasets, compare them, and write a report."""

    options: ClassVar = options_of(settings.ReadingTasks, settings.Fitting, Judging)
    tasks: list[str] | None = option(several("TASK"))
    """The datasets: files, names of bundled ones, openml:ID, openml-suite:ID, replication (30 more)
    or paper (its 30, the default).
    """
    algorithms: list[str] | None = option(several("MODEL"))
    """The models: short names such as RF, import paths as in 'sklearn.svm.SVC(C=10)', paper (its
    17, the default), modern (nine from scikit-learn), all (both) or atlas (five more, from the
    extra of that name).
    """
    quick: bool = option(SWITCH, False)
    """A first look: a few small datasets and one repeat."""
    out: str = option(_FOLDER, "results/latest")
    """Where the results go."""
    notebooks: str | None = option(_FOLDER)
    """Execute these copies, made by cod init."""


@dataclass
class Distance:
    """Print how often each two models' predictions disagree (COD)."""

    options: ClassVar = options_of(settings.ReadingPredictions, Judging)
    files: list[str] = option(_FILES)
    """A column per model, a file per model, or the folders of runs or of lm-eval."""
    out: str | None = option(_FOLDER)
    """Also save them here, and execute the notebooks on them."""
    disagree: list[str] | None = option(Kind({"nargs": 2, "metavar": "MODEL"}))
    """Print the rows on which these two differ."""
    over_runs: bool = option(SWITCH, False)
    """For several runs, print each pair's mean distance and its spread over them."""


@dataclass
class Diff:
    """Say whether a new model beats an old one, and whom it harms."""

    options: ClassVar = options_of(Judging, settings.ReadingPredictions)
    files: list[str] = option(_FILES)
    """Whatever cod distance reads."""
    fail_if_worse: bool = option(SWITCH, False)
    """Exit with status 3 on any confirmed harm, overall or in a segment."""
    fail_above: list[str] | None = option(several("MEASURE=LIMIT"))
    """Exit with status 3 if a limit is passed, as in worse=0.005. The measures: worse (the loss in
    the metric), slice_worse (the loss in a segment), changed (the share of answers that differ)
    and broken (the share that were right and are now wrong).
    """
    to_label: int | None = option(whole(1))
    """Print N random rows on which the two disagree, as CSV, for you to label."""
    partial_truth: str | None = option(Kind({"nargs": "?", "const": "", "metavar": "FILE"}))
    """A blank truth is a row without a label yet. It may be in the FILE from --to-label."""
    json: bool = option(SWITCH, False)
    """Print the numbers for a script."""
    out: str | None = option(_FOLDER)
    """Also save the tables and a report, as cod distance does."""


@dataclass
class Scores:
    """Draw boxplots of the scores by fold that other tools saved."""

    options: ClassVar = ["model", "fold", "repeat", "task", "where", "drop", "detail", "whiskers"]
    files: list[str] = option(_FILES)
    """From Azure ML, Weka, scikit-learn or cod run."""
    out: str = option(_FOLDER, "results/scores")
    """Where the results go."""
    names: list[str] | None = option(several("NAME"))
    """A model's name for each file."""
    columns_are_models: bool = option(SWITCH, False)
    """A column is a model, and not a metric."""
    measures: list[str] | None = option(several("MEASURE"))
    """Draw only these metrics."""


@dataclass
class Next:
    """Say which algorithm to try next, and why."""

    tried: list[str] | None = option(several("NAME=ACCURACY"))
    """Such as MLP=0.91 DTe=78%."""
    run: str | None = option(_FOLDER)
    """Read what was tried from the --out of a cod run."""
    task: str | None = option(text("TASK"))
    """Which of that run's datasets, if it has several."""
    candidates: list[str] | None = option(several("NAME"))
    """Choose among these, or paper or modern."""
    top: int = option(whole(1), 5)
    """How many to show."""


@dataclass
class Report:
    """Build report.html from a folder of predictions."""

    options: ClassVar = ["no_rows"]
    folder: str = option(_FOLDER)
    """The --out of an earlier command, or of the notebooks."""


@dataclass
class Init:
    """Copy the notebooks out for editing."""

    folder: str = option(_FOLDER)
    """Where they go."""


COMMANDS = {own.__name__.lower(): own for own in (Run, Distance, Diff, Scores, Next, Report, Init)}


class _Parser(argparse.ArgumentParser):
    """See how models differ. Classifier Output Difference (COD) is the share of cases on which two
    models disagree. A task is a dataset, and the paper is On the Structure of Algorithm Spaces,
    whose experiment cod run repeats by default.
    """

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See: {self.prog} --help")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Each command refuses unknown flags itself, as only it can suggest its own."""
        arguments, unknown = super().parse_known_args(args, namespace)
        if unknown:
            flag, flags = unknown[0].partition("=")[0], map(settings.flag_of, vars(arguments))
            raise InputError(f"Unknown argument {flag!r}. {did_you_mean(flag, flags)}")
        return arguments, unknown


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cod", description=_Parser.__doc__)
    parser.add_argument("--version", action="version", version=f"cod-lib {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for word, command in COMMANDS.items():
        add = commands.add_parser(word, help=command.__doc__, description=command.__doc__)
        for name in [*options_of(command), *getattr(command, "options", [])]:
            home = command if hasattr(command, name) else settings.Settings
            if (flag := options_of(home)[name].metadata["kind"].flag) is not None:
                if word == "diff" and name in ("old", "new"):
                    flag = flag | {"required": True}
                typed = name if name in _POSITIONAL else settings.flag_of(name)
                about = settings.help_of(home, name).replace("%", "%%")
                add.add_argument(typed, **flag, default=getattr(command, name, None), help=about)
    return parser


def parse(argv: Sequence[str] | None) -> tuple[str, Any, dict[str, Any]]:
    """The command's name, its own arguments, and its options, which are None unless given."""
    options = vars(make_parser().parse_args(argv))
    command = COMMANDS[word := options.pop("command")]
    return word, command(**{own.name: options.pop(own.name) for own in fields(command)}), options
