"""The options that say what imported predictions are, and what to do about missing ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cod_lib.core.classes import Label
from cod_lib.core.errors import InputError
from cod_lib.measures.thresholds import check_threshold


@dataclass(frozen=True)
class ImportOptions:
    probabilities: bool = False
    regression: bool = False
    missing: str | None = None
    positive: Label | None = None
    threshold: float | None = None
    flag_share: float | None = None
    roles: Mapping[str, str] = field(default_factory=dict)  # the column that has each role
    prediction: str | None = None
    columns: Sequence[str] = ()
    drop: Sequence[str] = ()
    map: Sequence[str] = ()
    filter: str | None = None
    by_value: bool = False  # a DataFrame's labels are compared as they are, and a file's as text

    def __post_init__(self) -> None:
        check_threshold(self.threshold, self.flag_share, self.positive, self.regression)
        if self.missing not in (None, "wrong", "drop"):
            raise InputError(f"`missing` must be wrong or drop, not {self.missing!r}.")
        if self.regression and self.probabilities:
            raise InputError("`probabilities` is for classes, so it cannot go with `regression`.")
        if self.regression and self.missing == "wrong":
            raise InputError("A missing number has no size of error. Use `missing='drop'`.")
        if self.regression and self.map:
            raise InputError("`map` is for classes, so it cannot go with `regression`.")
        if "model" in self.roles and not (self.prediction or self.columns or self.probabilities):
            raise InputError("`model` needs `prediction`, the column of their answers.")
        if self.prediction and self.columns:
            raise InputError("Give `prediction` or `columns`, not both.")

    @property
    def named_columns(self) -> list[str]:
        return [*self.roles.values(), *filter(None, [self.prediction]), *self.columns, *self.drop]

    @property
    def is_numeric(self) -> bool:
        return self.probabilities or self.regression

    @property
    def has_threshold(self) -> bool:
        return self.threshold is not None or self.flag_share is not None

    @property
    def missing_flags(self) -> str:
        return "`missing='drop'`" if self.regression else "`missing='wrong'` or `missing='drop'`"
