"""What the user says that imported predictions are, and what to make of missing ones."""

from dataclasses import dataclass
from typing import Any

from cod_lib.errors import InputError
from cod_lib.measures.thresholds import check_cut


@dataclass(frozen=True)
class Meaning:
    probabilities: bool = False
    regression: bool = False
    missing: str | None = None
    positive: Any = None
    threshold: float | None = None
    flag_share: float | None = None

    def __post_init__(self) -> None:
        check_cut(self.threshold, self.flag_share)
        if self.missing not in (None, "wrong", "drop"):
            raise InputError(f"--missing must be wrong or drop, not {self.missing!r}.")
        for flag, is_given in {
            "--probabilities": self.probabilities,
            "--positive": self.positive is not None,
            "--threshold": self.threshold is not None,
            "--flag-share": self.flag_share is not None,
        }.items():
            if self.regression and is_given:
                raise InputError(f"{flag} is for classes, so it cannot go with --regression.")
        if self.regression and self.missing == "wrong":
            raise InputError("A missing number has no size of error. Use --missing drop.")

    @property
    def is_numeric(self) -> bool:
        return self.probabilities or self.regression

    @property
    def cuts(self) -> bool:
        return self.threshold is not None or self.flag_share is not None

    @property
    def missing_flags(self) -> str:
        return "--missing drop" if self.regression else "--missing wrong or --missing drop"
