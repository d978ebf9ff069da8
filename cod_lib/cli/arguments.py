"""What each command accepts."""

import argparse
from collections.abc import Callable
from typing import Any, NoReturn

from cod_lib import __version__

# The flags that each release after the first added, for `_Parser._in_full`.
_ADDED_LATER = [
    "--date --test --split --threshold --flag-share --metric --regression --probabilities --model "
    "--prediction --missing --no-rows",
    "--deadline --date-format --filter",
]


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        self.flags: list[str] = []
        super().__init__(**options)

    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        self.flags += [name for name in names if name.startswith("--")]
        return super().add_argument(*names, **options)

    def error(self, message: str) -> NoReturn:
        from cod_lib.core.errors import InputError

        raise InputError(f"{message[0].upper()}{message[1:]}. See: {self.prog} --help")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Each command refuses unknown flags itself, as only it can suggest its own."""
        arguments, unknown = super().parse_known_args(
            args and [*map(self._in_full, args)], namespace
        )
        if unknown:
            from cod_lib.core.errors import InputError, did_you_mean

            flag = unknown[0].partition("=")[0]
            raise InputError(f"Unknown argument {flag!r}. {did_you_mean(flag, self.flags)}")
        return arguments, unknown

    def _in_full(self, argument: str) -> str:
        """An abbreviation goes on meaning what it did before later flags began the same way."""
        typed, equals, value = argument.partition("=")
        matches = [flag for flag in self.flags if len(typed) > 2 and flag.startswith(typed)]
        for added in reversed(_ADDED_LATER):
            matches = [flag for flag in matches if flag not in added.split()] or matches
        is_settled = len(matches) == 1 and typed not in self.flags and self.prog != "cod"
        return f"{matches[0]}{equals}{value}" if is_settled else argument


def make_parser() -> _Parser:
    parser = _Parser(
        prog="cod",
        description="See how models differ. Classifier Output Difference (COD) is the share of "
        "cases on which two models disagree. A task is a dataset, and the paper is On the "
        "Structure of Algorithm Spaces, whose experiment cod run "
        "repeats by default.",
    )
    parser.add_argument("--version", action="version", version=f"cod-lib {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> Callable[..., Any]:
        return commands.add_parser(name, help=summary, description=summary).add_argument

    _run_arguments(
        command("run", "Cross-validate models on datasets, compare them, and write a report.")
    )
    _distance_arguments(
        command("distance", "Print how often each two models' predictions disagree (COD).")
    )
    _diff_arguments(command("diff", "Say whether a new model beats an old one, and whom it harms."))
    _scores_arguments(
        command("scores", "Draw boxplots of the scores by fold that other tools saved.")
    )
    _next_arguments(command("next", "Say which algorithm to try next, and why."))
    _report_arguments(command("report", "Build report.html from a folder of results."))
    command("init", "Copy the notebooks out for editing.")("folder", metavar="DIR")
    return parser


def _run_arguments(add: Callable[..., Any]) -> None:
    add(
        "--tasks",
        **_one_or_more("TASK"),
        help="the datasets: files, names of bundled ones, openml:ID, openml-suite:ID, "
        "replication (30 more) or paper (its 30, the default)",
    )
    add(
        "--algorithms",
        **_one_or_more("MODEL"),
        help="the models: short names such as RF, import paths as in 'sklearn.svm.SVC(C=10)', "
        "paper (its 17, the default), modern (nine from scikit-learn), all (both) or "
        "atlas (five more, from the extra of that name)",
    )
    add("--sweep", **_one_or_more("GRID"), help="more models, as in 'w5NN(n_neighbors=[1, 3, 9])'")
    add("--quick", action="store_true", help="a first look: a few small datasets and one repeat")
    add(
        "--out",
        default="results/latest",
        metavar="DIR",
        help="where the results go (default: %(default)s)",
    )
    add("--target", metavar="COLUMN", help="the column to predict (default: the last)")
    add("--groups", metavar="COLUMN", help="keep rows that share a value of it in one fold")
    add("--drop", **_one_or_more("COLUMN"), help="do not learn from these")
    add("--nominal", **_one_or_more("COLUMN"), help="read these as categories")
    add(
        "--numeric",
        **_one_or_more("COLUMN"),
        help="read these as numbers, and other text as missing",
    )
    add("--date", metavar="COLUMN", help="train on the past, and test on the next block of time")
    add("--date-format", metavar="FORMAT", help="how those are written, as in %%d/%%m/%%y")
    add("--test", metavar="FILE", help="train on the dataset, and test on this table")
    add("--split", metavar="COLUMN", help="a column of your own folds, or of train and test")
    add("--regression", action="store_true", default=None, help="the target is a number")
    add("--source", choices=["bundled", "openml"], help="where the paper's datasets come from")
    add(
        "--deadline",
        type=float,
        metavar="SECONDS",
        help="the limit for one download from OpenML (default: 60)",
    )
    add("--repeats", type=int, metavar="N", help="repeats of the cross-validation (default: 10)")
    add("--folds", type=int, metavar="N", help="folds in each repeat (default: 10)")
    add(
        "--seed", type=int, metavar="N", help="decides the folds and the models' seeds (default: 0)"
    )
    add("--jobs", type=int, metavar="N", help="worker processes (default: -1, one per core)")
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="the limit for one model on one repeat of a dataset",
    )
    add("--scheduler", metavar="ADDRESS", help="fit on this Dask cluster instead")
    add("--detail", metavar="TASK", help="the dataset whose boxplots and curves are drawn")
    add(
        "--training-scores",
        choices=["detail", "all", "none"],
        help="the datasets whose training folds are scored, for overfitting (default: detail)",
    )
    add("--notebooks", metavar="DIR", help="execute these copies, made by cod init")
    _metric_argument(add)
    _positive_argument(add)
    _threshold_arguments(add)
    _whiskers_argument(add, default=None)
    _rows_argument(add)


def _distance_arguments(add: Callable[..., Any]) -> None:
    add(
        "files",
        nargs="+",
        metavar="FILE",
        help="a column per model, a file per model, or the folders of runs or of lm-eval",
    )
    add("--out", metavar="DIR", help="also save them here, and execute the notebooks on them")
    add("--disagree", nargs=2, metavar="MODEL", help="print the rows on which these two differ")
    _reading_arguments(add)
    _metric_argument(add)
    _whiskers_argument(add)
    _rows_argument(add)


def _diff_arguments(add: Callable[..., Any]) -> None:
    add("files", nargs="+", metavar="FILE", help="whatever cod distance reads")
    add("--old", required=True, metavar="MODEL", help="the model in use")
    add("--new", required=True, metavar="MODEL", help="the model that would replace it")
    add(
        "--noise",
        **_one_or_more("MODEL"),
        default=[],
        help="retrainings of the old model, to compare the change with",
    )
    add(
        "--fail-above",
        **_one_or_more("MEASURE=LIMIT"),
        default=[],
        help="exit with status 3 if a limit is passed, as in worse=0.005. The measures: worse (the "
        "loss in the metric), slice_worse (the loss in a segment), changed (the share of answers "
        "that differ) and broken (the share that were right and are now wrong)",
    )
    add("--json", action="store_true", dest="as_json", help="print the numbers for a script")
    add("--out", metavar="DIR", help="also save the tables and a report, as cod distance does")
    _reading_arguments(add)
    _metric_argument(add)
    _rows_argument(add)


def _report_arguments(add: Callable[..., Any]) -> None:
    add("folder", metavar="DIR", help="the --out of an earlier command")
    _rows_argument(add)


def _rows_argument(add: Callable[..., Any]) -> None:
    add("--no-rows", action="store_true", help="keep the rows of your data out of the report")


def _reading_arguments(add: Callable[..., Any]) -> None:
    """How files of predictions are read. Each is a keyword of `load_predictions`."""
    add("--truth", metavar="COLUMN", help="the true classes, or numbers")
    for role, what in {"fold": "test fold", "repeat": "repeat", "task": "dataset"}.items():
        add(f"--{role}", metavar="COLUMN", help=f"each row's {what} (default: the column {role})")
    add("--id", metavar="COLUMN", help="names the rows, and joins several files")
    add("--columns", **_one_or_more("COLUMN"), default=[], help="only these columns are models")
    add("--drop", **_one_or_more("COLUMN"), default=[], help="these columns are not models")
    add(
        "--by",
        **_one_or_more("COLUMN"),
        default=[],
        help="columns that describe the cases, in which to look for segments",
    )
    add(
        "--map",
        **_one_or_more("[COLUMN:]OLD=NEW"),
        default=[],
        help="rename labels, as in 0=no 1=yes",
    )
    add("--model", metavar="COLUMN", help="names the models, if there is a row per model and --id")
    add("--prediction", metavar="COLUMN", help="with --model: the column of their answers")
    add(
        "--filter",
        metavar="NAME",
        help="which of lm-evaluation-harness's filters to read (default: the first)",
    )
    add(
        "--missing",
        choices=["wrong", "drop"],
        help="count a missing answer as wrong, or drop its case",
    )
    add("--regression", action="store_true", help="the truth and the predictions are numbers")
    add(
        "--probabilities",
        action="store_true",
        help="the columns are probabilities: of the positive class, or named MODEL:CLASS",
    )
    _positive_argument(add)
    _threshold_arguments(add)


def _scores_arguments(add: Callable[..., Any]) -> None:
    add("files", nargs="+", metavar="FILE", help="from Azure ML, Weka, scikit-learn or cod run")
    add(
        "--out",
        default="results/scores",
        metavar="DIR",
        help="where the results go (default: %(default)s)",
    )
    add("--names", **_one_or_more("NAME"), help="a model's name for each file")
    add(
        "--columns-are-models",
        action="store_true",
        help="the files have a column per model, not per metric",
    )
    add("--measures", **_one_or_more("MEASURE"), help="draw only these metrics")
    add("--detail", metavar="TASK", help="draw only this dataset")
    _whiskers_argument(add)


def _next_arguments(add: Callable[..., Any]) -> None:
    add("--tried", **_one_or_more("NAME=ACCURACY"), default=[], help="such as MLP=0.91 DTe=78%%")
    add("--run", metavar="DIR", help="read what was tried from the --out of a cod run")
    add("--task", help="which of that run's datasets, if it has several")
    add("--candidates", **_one_or_more("NAME"), help="choose among these, or paper or modern")
    add("--top", type=int, default=5, metavar="N", help="how many to show (default: %(default)s)")


def _metric_argument(add: Callable[..., Any]) -> None:
    add("--metric", metavar="NAME", help="the score that ranks the models, such as auc or f_score")


def _threshold_arguments(add: Callable[..., Any]) -> None:
    add(
        "--threshold",
        type=float,
        metavar="P",
        help="predict the positive class from probability P up",
    )
    add(
        "--flag-share",
        type=float,
        metavar="S",
        help="predict it for the share S of cases that a model scores highest",
    )


def _positive_argument(add: Callable[..., Any]) -> None:
    add(
        "--positive",
        metavar="CLASS",
        help="the class to find, for precision and recall (default: the rarer)",
    )


def _whiskers_argument(add: Callable[..., Any], default: str | None = "extremes") -> None:
    add(
        "--whiskers",
        choices=["extremes", "tukey"],
        default=default,
        help="whether a box's whiskers reach the extremes, or 1.5 times its length",
    )


def _one_or_more(metavar: str) -> dict[str, Any]:
    """One or more values. A repeated flag adds to them."""
    return {"nargs": "+", "action": "extend", "metavar": metavar}
