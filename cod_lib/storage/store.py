"""The prediction store: a file of plain arrays per task, algorithm and repeat."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cod_lib.core import HeldOut, InputError, are_probabilities, is_no_answer
from cod_lib.storage import files

_UNREADABLE = (OSError, zipfile.BadZipFile, zlib.error, ValueError, EOFError, NotImplementedError)


class Result(NamedTuple):
    """One algorithm on one repeat of a task. A label is a position in `classes`."""

    classes: list[str]
    truth: np.ndarray
    fold: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray | None  # a column per class, if the algorithm gives scores
    training_accuracy: np.ndarray | None = None  # a value per fold, if it was asked for
    preparation: str = "none"  # what was done to the inputs so that the algorithm could take them
    warnings: list[str] | None = None  # each time that the learner raised one
    answer_scores: np.ndarray | None = None  # `scores` without the labels for missing answers
    seconds: np.ndarray | None = None  # a row per fold: the time to fit, and to predict


def result_key(task: str, algorithm: str, repeat: int, fingerprint: str) -> str:
    """A result's path within the store."""
    return f"{files.safe_name(task)}/{files.safe_name(algorithm)}/{repeat}-{fingerprint[:16]}.npz"


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        files.read_versioned_json(self.folder / "format.json", {})

    def fields(self, key: str) -> list[str]:
        """Those that a result has. None, unless it is there and passes its checksums."""
        try:
            with zipfile.ZipFile(self.folder / key) as file:
                return [] if file.testzip() else [n.removesuffix(".npy") for n in file.namelist()]
        except _UNREADABLE:
            return []

    def write(self, key: str, result: Result) -> None:
        if not (marker := self.folder / "format.json").exists():
            files.write_json(marker, {"format_version": files.FORMAT_VERSION})
        arrays: dict = {name: v for name, v in result._asdict().items() if v is not None}
        # Times go beside the result, so that equal runs still give equal results, byte for byte.
        if (seconds := arrays.pop("seconds", None)) is not None:
            files.write_atomically(self._times_file(key), json.dumps(seconds.tolist()).encode())
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **arrays)
        files.write_atomically(self.folder / key, buffer.getvalue())

    def add_imported(self, task: str, held_out: HeldOut) -> dict[str, str]:
        """Store predictions that were made elsewhere. Each model's are their own fingerprint."""
        fingerprints, answers = {}, sum(not is_no_answer(label) for label in held_out.classes)
        for row, name in enumerate(held_out.algorithms):
            results, digest = [], hashlib.sha256(repr([name, held_out.classes]).encode())
            for repeat, fold in enumerate(held_out.fold):
                predicted, scores = held_out.predicted[repeat, row], held_out.scores(name, repeat)
                result = Result(held_out.classes, held_out.truth, fold, predicted, scores)
                # Each model has such a label, so their columns would grow as the models squared.
                gaps = _gap_marks(predicted, answers, len(held_out.classes))
                if scores is not None and gaps.size and np.array_equal(scores[:, answers:], gaps):
                    scores = scores[:, :answers].copy()
                    result = result._replace(scores=None, answer_scores=scores)
                results.append(result)
                for array in (held_out.truth, fold, predicted, scores):
                    digest.update(b"" if array is None else np.asarray(array, float).tobytes())
            fingerprints[name] = digest.hexdigest()[:16]
            for repeat, result in enumerate(results):
                if not self.fields(key := result_key(task, name, repeat, fingerprints[name])):
                    self.write(key, result)
        return fingerprints

    def read(self, key: str, *names: str) -> list[Any]:
        """The named fields of a stored `Result`, with None for those that it lacks."""
        path = self.folder / key
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return [self._seconds(key) if n == "seconds" else arrays.get(n) for n in names]
        except FileNotFoundError:
            raise InputError(f"{path} is missing. Run 02_cross_validate to make it.") from None
        except _UNREADABLE:
            raise InputError(f"{path} is damaged. Run 02_cross_validate to mend it.") from None

    def held_out(self, keys: Mapping[str, Sequence[str]]) -> HeldOut:
        """One task's predictions, from each algorithm's keys in the order of the repeats."""
        repeats = list(zip(*keys.values(), strict=True))
        classes, truth = self.read(repeats[0][0], "classes", "truth")
        predicted = [[self.read(key, "predicted")[0] for key in repeat] for repeat in repeats]
        fold = [self.read(repeat[0], "fold")[0] for repeat in repeats]
        return HeldOut(
            list(keys),
            classes.tolist(),
            np.array(predicted),
            truth,
            np.array(fold),
            scores=lambda algorithm, repeat: self._scores(keys[algorithm][repeat], len(classes)),
        )

    def _times_file(self, key: str) -> Path:
        return (self.folder / key).with_name(f"seconds-{Path(key).stem}.json")

    def _seconds(self, key: str) -> np.ndarray | None:
        """None for imports and older stores. A lost time is no reason to fit again, either."""
        try:
            return np.array(json.loads(self._times_file(key).read_bytes()), dtype=float)
        except (OSError, ValueError):
            return None

    def _scores(self, key: str, classes: int) -> np.ndarray | None:
        scores, answer_scores = self.read(key, "scores", "answer_scores")
        if scores is not None and classes > 2 and not are_probabilities(scores):
            return None if _belie(scores, *self.read(key, "predicted", "fold")) else scores
        if answer_scores is None:
            return scores
        gaps = _gap_marks(self.read(key, "predicted")[0], answer_scores.shape[1], classes)
        return np.hstack([answer_scores, gaps])


def _belie(scores: np.ndarray, predicted: np.ndarray, fold: np.ndarray) -> bool:
    """Whether the columns cannot be those of the classes, as a class seldom has the top score.

    An SVM that sets each class against each other one has three columns for three classes too.
    """
    labels, is_top = predicted[fold >= 0], (scores.argmax(axis=1) == predicted)[fold >= 0]
    return bool(pd.Series(is_top).groupby(labels).mean().mean() < 0.75)


def _gap_marks(predicted: np.ndarray, answers: int, classes: int) -> np.ndarray:
    """The scores of the labels for missing answers: 1 where they were predicted, and else 0."""
    return predicted[:, None] == np.arange(answers, classes)
