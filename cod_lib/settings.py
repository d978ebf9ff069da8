"""Every option, declared once with its default, its help and its check.

A field of one of the classes below is a flag of `cod`, a keyword in Python, a key of `run.json` and
a possible parameter of a notebook. Nothing slow is imported here, so that `cod --help` is instant.
"""

import ast
import inspect
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields, replace
from functools import cache
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from cod_lib.core import InputError, did_you_mean, require_whole_number
from cod_lib.reading.limits import MOST_REPEATS, require_at_most
from cod_lib.reading.parameters import as_list, as_names
from cod_lib.reading.private import public

_Function = TypeVar("_Function", bound=Callable)


class Kind(NamedTuple):
    """A kind of value that options can have."""

    flag: dict[str, Any] | None  # what argparse needs to know, unless only Python can give it
    # From an option's name and value to its one form. It may raise.
    check: Callable[[str, Any], Any] = lambda name, value: value


def _switch(name: str, value: object) -> bool:
    """`papermill -p` leaves false as text, which would count as true."""
    if str(value).lower() not in ("true", "false", "1", "0"):
        raise InputError(f"`{name}` must be True or False, not {value!r}.")
    return str(value).lower() in ("true", "1")


def _label(name: str, value: object) -> object:
    return value if isinstance(value, str | int | float) else str(value)


def _renamings(name: str, value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{old}={new}" for old, new in value.items()]
    return as_list(value)


def text(metavar: str) -> Kind:
    """papermill turns the name of a column called 0 into a number."""
    return Kind({"metavar": metavar}, lambda name, value: str(value))


def several(metavar: str, check: Callable = lambda name, value: as_list(value)) -> Kind:
    return Kind({"nargs": "+", "action": "extend", "metavar": metavar}, check)


def whole(least: int) -> Kind:
    flag = {"type": int, "metavar": "N"}
    return Kind(flag, lambda name, value: require_whole_number(name, value, least))


def _number(metavar: str, wanted: str, is_allowed: Callable, kind: type = float) -> Kind:
    def check(name: str, value: object) -> object:
        is_number = isinstance(value, Real if kind is float else kind)
        if isinstance(value, bool) or not is_number or not is_allowed(value):
            raise InputError(f"`{name}` must be {wanted}, not {value!r}.")
        return value

    return Kind({"type": kind, "metavar": metavar}, check)


def _one_of(*choices: str) -> Kind:
    def check(name: str, value: object) -> str:
        if str(value).lower() not in choices:
            raise InputError(f"`{name}` must be {' or '.join(choices)}, not {value!r}.")
        return str(value).lower()

    return Kind({"choices": choices}, check)


SWITCH = Kind({"action": "store_true"}, _switch)
_COLUMN, _COLUMNS = text("COLUMN"), several("COLUMN")
_SHARE = _number("P", "a number from 0 to 1, such as 0.05", lambda value: 0 <= value <= 1)
_SECONDS = _number("SECONDS", "a number of seconds above 0", lambda value: 0 < value < 1e9)
_COST = _number("C", "a number above 0", lambda value: 0 < value < 1e15)
_JOBS = _number("N", "at least 1, or -1 for all cores", lambda n: n == -1 or n >= 1, int)


def option(kind: Kind, default: object = None) -> Any:
    """A field that is an option. The docstring under it is its help."""
    return field(default=default, metadata={"kind": kind})


@dataclass(frozen=True, kw_only=True)
class _AnyData:
    regression: bool = option(SWITCH, False)
    """The target is a number, and not a class."""
    drop: Sequence[str] = option(_COLUMNS, ())
    """Columns to leave out, as inputs or as models."""
    groups: str | None = option(_COLUMN)
    """Rows that share a value of this column stay in one fold, and count together. By default those
    that share an id, and copies. The word none treats every row as independent.
    """
    where: str | None = option(text("QUERY"))
    """Only the rows that this pandas query selects."""
    map: Sequence[str] = option(several("[COLUMN:]OLD=NEW", _renamings), ())
    """Labels to rename, as in 0=no 1=yes."""


@dataclass(frozen=True, kw_only=True)
class ReadingTasks(_AnyData):
    """How a dataset is read, and split."""

    target: str | None = option(_COLUMN)
    """The column to predict. By default the last."""
    nominal: Sequence[str] = option(_COLUMNS, ())
    """Columns to read as categories."""
    numeric: Sequence[str] = option(_COLUMNS, ())
    """Columns of numbers, where text is missing."""
    date: str | None = option(_COLUMN)
    """A column of times, to train on the past and test on later."""
    date_format: str | None = option(text("FORMAT"))
    """How those are written, as in %d/%m/%y."""
    split: str | None = option(_COLUMN)
    """A column of your own folds, or of train and test."""
    test: Any = option(Kind({"metavar": "FILE"}))
    """A table to test on, after training on the whole dataset."""
    source: str = option(_one_of("bundled", "openml"), "bundled")
    """Where the paper's datasets come from."""
    deadline: float = option(_SECONDS, 60)
    """The seconds that one download from OpenML may take."""


@dataclass(frozen=True, kw_only=True)
class ReadingPredictions(_AnyData):
    """How predictions that were made elsewhere are read."""

    truth: str | None = option(_COLUMN)
    """The column of true answers. By default one called truth."""
    fold: str | None = option(_COLUMN)
    """The column of test folds. By default one called fold."""
    repeat: str | None = option(_COLUMN)
    """The column of repeats. By default one called repeat."""
    task: str | None = option(_COLUMN)
    """The column of datasets. By default one called task."""
    id: str | None = option(_COLUMN)
    """The column that names the cases, and joins several files."""
    columns: Sequence[str] = option(_COLUMNS, ())
    """Only these columns are models."""
    by: Sequence[str] = option(_COLUMNS, ())
    """Columns that describe the cases, to find segments."""
    model: str | None = option(_COLUMN)
    """If each model has rows of its own, the column of models."""
    prediction: str | None = option(_COLUMN)
    """In such a table, the column of their answers."""
    filter: str | None = option(text("NAME"))
    """Which of lm-evaluation-harness's filters to read. By default the first."""
    missing: str | None = option(_one_of("wrong", "drop"))
    """Whether a missing answer counts as wrong, or drops its case."""
    graded: bool = option(SWITCH, False)
    """The columns say right or wrong, as 1/0, C/I or pass/fail, with no truth."""
    probabilities: bool = option(SWITCH, False)
    """The columns are probabilities: of the positive class, or as MODEL:CLASS."""


@dataclass(frozen=True, kw_only=True)
class Fitting:
    """How the models are cross-validated."""

    sweep: Sequence[str] = option(several("GRID", lambda name, value: as_names(value)), ())
    """More models, one for each listed setting, as in 'w5NN(n_neighbors=[1, 3, 9])'."""
    repeats: int = option(whole(1), 10)
    """How often to cross-validate, on new folds each time."""
    folds: int = option(whole(1), 10)
    """The number of folds in each repeat."""
    seed: int = option(whole(0), 0)
    """Decides the folds, and the models' random choices."""
    cv: Any = option(Kind(None, lambda name, cv: list(cv) if isinstance(cv, Iterator) else cv))
    """Whatever scikit-learn's cross_val_score takes, in place of our folds and repeats."""
    refit: bool | None = option(Kind(None, _switch))
    """For models that are already fitted. False scores them as they are, on all the rows, and True
    cross-validates fresh copies.
    """
    jobs: int = option(_JOBS, -1)
    """The number of worker processes, or -1 for one per core."""
    timeout: float | None = option(_SECONDS)
    """The seconds that a model may take on one repeat."""
    scheduler: str | None = option(text("ADDRESS"))
    """A Dask cluster on which to fit."""
    training_scores: str = option(_one_of("detail", "all", "none"), "detail")
    """The datasets whose training folds are predicted too, to show overfitting."""


@dataclass(frozen=True, kw_only=True)
class Judging:
    """How the predictions are judged and shown. Changing one of these fits nothing again."""

    metric: str | None = option(text("NAME"))
    """The score that ranks the models, such as auc or f_score. By default accuracy or RMSE, or with
    a rare class AUC or balanced accuracy.
    """
    positive: str | float | None = option(Kind({"metavar": "CLASS"}, _label))
    """The class that precision, recall, AUC and thresholds are for. By default the rarest."""
    threshold: float | None = option(_SHARE)
    """Predict the positive class from this probability up."""
    flag_share: float | None = option(_SHARE)
    """Or predict it for this top share of the cases."""
    miss_cost: float | None = option(_COST)
    """A missed positive costs this many false alarms. Each model then gets the threshold at which
    it costs least, and the expected cost ranks them.
    """
    old: str | None = option(text("MODEL"))
    """For an update, the model in use."""
    new: str | None = option(text("MODEL"))
    """The model that would replace it."""
    noise: Sequence[str] = option(several("MODEL"), ())
    """Retrainings of the old model, to compare the change with."""
    detail: str | None = option(text("TASK"))
    """Of several datasets, the one to show in detail."""
    whiskers: str = option(_one_of("extremes", "tukey"), "extremes")
    """Whether a box's whiskers reach the extreme folds, or 1.5 times its length."""
    everything: bool = option(SWITCH, False)
    """Let a command make the paper's own figures and checks for your data too."""
    no_rows: bool = option(SWITCH, False)
    """Keep the rows of your data out of the report."""


@dataclass(frozen=True, kw_only=True)
class Settings(Judging, Fitting, ReadingPredictions, ReadingTasks):
    """A value for every option, checked. None stands for an option's default."""

    def __post_init__(self) -> None:
        for name, own in OPTIONS.items():
            value = getattr(self, name)
            value = value.item() if getattr(value, "shape", None) == () else value  # NumPy's
            checked: Any = own.default if value is None else own.metadata["kind"].check(name, value)
            object.__setattr__(self, name, list(checked) if own.default == () else checked)
        self._refuse_contradictions()

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{k}={v!r}' for k, v in self.changed().items())})"

    def updated(self, options: Mapping[str, Any], *groups: type) -> Self:
        """With those of the `options` that are not None. They must be of these `groups`."""
        known = options_of(*groups)
        if unknown := [name for name in options if name not in known]:
            raise InputError(f"Unknown option {unknown[0]!r}. {did_you_mean(unknown[0], known)}")
        given = {name: value for name, value in options.items() if value is not None}
        outdated: dict = {old: None for name in given for old in _OUTDATES.get(name, [])}
        return replace(self, **outdated | given)

    def changed(self, *groups: type) -> dict[str, Any]:
        """The options, of these `groups` or of all, that are not at their defaults."""
        usual = Settings().plain(*groups)
        return {name: value for name, value in self.plain(*groups).items() if value != usual[name]}

    def values(self, *groups: type) -> dict[str, Any]:
        """The options of these `groups`, or of all, by name."""
        return {name: getattr(self, name) for name in options_of(*groups)}

    def plain(self, *groups: type) -> dict[str, Any]:
        """Those values as `run.json` holds them."""
        values = self.values(*groups)
        if values.get("test") is not None:
            is_file = isinstance(self.test, str | Path)
            values["test"] = Path(self.test).name if is_file else "a table"
        if values.get("cv") is not None and not isinstance(self.cv, str):
            shown = "given splits" if isinstance(self.cv, list) else repr(self.cv)
            values["cv"] = re.sub(r" at 0x\w+|\n ", "", shown)
        for name in values.keys() & {"sweep", "scheduler", "cv"}:  # which may hold secrets
            own = values[name]
            values[name] = list(map(public, own)) if isinstance(own, list) else own and public(own)
        return values

    @property
    def group_column(self) -> str | None:
        return None if str(self.groups).lower() == "none" else self.groups

    def _refuse_contradictions(self) -> None:
        require_at_most(self.repeats, MOST_REPEATS, "repeats", "The run")
        given = {name for name, own in OPTIONS.items() if _is_given(getattr(self, name), own)}
        if self.regression and (name := min(given & _FOR_CLASSES, default=None)):
            raise InputError(f"`{name}` is for classes, so it cannot go with `regression`.")
        if self.regression and self.missing == "wrong":
            raise InputError("A missing number has no size of error. Use `missing='drop'`.")
        for rivals, advice in _RIVALS:
            if len(given & rivals) > 1:
                raise InputError(advice)
        if "cost" in str(self.metric).lower() and "miss_cost" not in given:
            raise InputError("To rank by cost, say what a missed positive costs: `miss_cost`.")
        if "date_format" in given and "date" not in given:
            raise InputError("`date_format` says how dates are written. Name their column: `date`.")
        if "model" in given and not given & {"prediction", "columns", "probabilities"}:
            raise InputError("`model` needs `prediction`, the column of their answers.")


# Giving one of these takes the others back to their defaults.
_OUTDATES = {
    "threshold": ["flag_share"],
    "flag_share": ["threshold"],
    "miss_cost": ["metric", "threshold", "flag_share"],
    "old": ["noise"],
}
_FOR_CLASSES = {"positive", "threshold", "flag_share", "miss_cost", "probabilities", "map"}
_RIVALS = [
    *(
        ({"graded", name}, f"Graded results are only right or wrong, so leave `{name}` out.")
        for name in ["truth", "regression", *sorted(_FOR_CLASSES - {"map"})]
    ),
    ({"threshold", "flag_share"}, "Give `threshold` or `flag_share`, not both."),
    ({"prediction", "columns"}, "Give `prediction` or `columns`, not both."),
    ({"date", "test", "split"}, "Choose one way to split: `date`, `test` or `split`."),
    ({"timeout", "scheduler"}, "Dask cannot stop a job. Use `timeout` or `scheduler`, not both."),
]


def _is_given(value: object, declared: Field) -> bool:
    return value is not None if declared.default is None else bool(value)


def options_of(*groups: type) -> dict[str, Field]:
    return {own.name: own for group in groups or [Settings] for own in fields(group)}


OPTIONS = options_of()


def help_of(group: type, name: str) -> str:
    home = next(own for own in group.__mro__ if name in inspect.get_annotations(own))
    usual = f" The default is {default}." if (default := getattr(group, name)) else ""
    return _docstrings(inspect.getfile(home))[home.__name__, name] + usual


@cache
def _docstrings(file: str) -> dict[tuple[str, str], str]:
    """Those under the fields of each class, which Python itself does not keep."""
    module: Any = ast.parse(Path(file).read_bytes())
    return {
        (group.name, ast.unparse(own.target)): " ".join(ast.literal_eval(below.value).split())
        for group in module.body
        for own, below in pairwise(getattr(group, "body", []))
        if isinstance(own, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def takes(*groups: type) -> Callable[[_Function], _Function]:
    """List the options behind a function's `**options` in its signature and its docstring."""

    def described(function: _Function) -> _Function:
        signature = inspect.signature(function)
        *named, _ = signature.parameters.values()
        more = [o for name, o in options_of(*groups).items() if name not in signature.parameters]
        keyword = inspect.Parameter.KEYWORD_ONLY
        named += [inspect.Parameter(o.name, keyword, default=o.default) for o in more]
        function.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
        texts = (f"{own.name} : optional\n    {help_of(Settings, own.name)}" for own in more)
        function.__doc__ = (inspect.getdoc(function) or "").replace("**options", "\n".join(texts))
        return function

    return described


def with_flags(message: str) -> str:
    """Messages name an option as Python does, as in `missing='drop'`. A command shows its flag."""

    def as_flag(mention: re.Match) -> str:
        try:
            value = ast.literal_eval(mention[2] or "True")
        except (ValueError, SyntaxError):  # the user's own text
            return mention[0]
        values = [] if value is True else value if isinstance(value, list) else [value]
        return shlex.join([flag_of(mention[1]), *map(str, values)])

    names = "|".join([*OPTIONS, "algorithms", "tasks", "out", "top", "to_label", "partial_truth"])
    quoted = r"""'[^']*'(?=`)|"[^"]*"(?=`)"""  # a query may itself have backticks
    return re.sub(f"`({names})(?:=({quoted}|[^`]+))?`", as_flag, message)


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"
