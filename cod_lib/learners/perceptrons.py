"""Networks of sigmoid units, trained pattern by pattern: SLP and MLP.

A layer is a matrix of weights. Its last input is always 1, which gives each unit a bias.
"""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, log_expit, softmax
from sklearn.utils import check_random_state

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._compiling import compiled
from cod_lib.learners._numeric import UnitCoding

_INITIAL_WEIGHT = 0.3  # weights start evenly spread within this distance of 0
_ANY_ORDER = {"reassoc", "contract"}  # lets sums use vector instructions


class _Perceptron(TabularClassifier):
    """The inputs, the epochs and the scores, which are the same for any number of layers."""

    learning_rate: float
    n_epochs: int
    random_state: int | np.random.RandomState | None

    def _train(self, inputs: np.ndarray, y: np.ndarray, random: np.random.RandomState) -> None:
        raise NotImplementedError

    def _net_outputs(self, inputs: np.ndarray) -> np.ndarray:
        """What each class's unit receives, before its sigmoid."""
        raise NotImplementedError

    def _check_settings(self) -> None:
        rate = self.learning_rate
        self._require("learning_rate", isinstance(rate, Real) and 0 < rate < np.inf, "above 0")
        self._require_count("n_epochs")

    def _require_count(self, name: str) -> None:
        value = getattr(self, name)
        self._require(
            name, isinstance(value, Integral) and int(value) > 0, "a whole number above 0"
        )

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self._coding = UnitCoding.of(X, self._schema.n_values, split_binary=True)
        self._train(self._inputs(X), y, check_random_state(self.random_state))

    def _scores(self, X: np.ndarray) -> np.ndarray:
        # Each output over their sum, in logarithms because all may be too small to represent.
        return softmax(log_expit(self._net_outputs(self._inputs(X))), axis=1)

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        inputs = _with_ones(self._coding.apply(X))
        numbers = inputs[:, : len(self._coding.numeric)]
        numbers[:] = 2 * numbers - 1
        return inputs

    def _epochs(self, n_rows: int, random: np.random.RandomState) -> Iterator[np.ndarray]:
        """The order of the rows in each epoch."""
        return (random.permutation(n_rows) for _ in range(self.n_epochs))


class SingleLayerPerceptronClassifier(_Perceptron):
    """One sigmoid unit for each class, trained by the delta rule: a reconstruction of SLP.

    Numeric inputs are scaled to [−1, 1], nominal ones become indicator columns, and missing values
    become the mean or mode. After each pattern, every unit steps down the gradient of its squared
    error, with a target of 1 for its own class and 0 for the others. The scores are the units'
    outputs divided by their sum.

    Parameters
    ----------
    learning_rate : float, default=0.5
        The length of a step, as a multiple of the gradient.
    n_epochs : int, default=100
        Passes over the training rows. There is no early stopping.
    random_state : int, RandomState or None, default=0
        Draws the initial weights and each epoch's order of rows.
    """

    def __init__(
        self,
        *,
        learning_rate: float = 0.5,
        n_epochs: int = 100,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.learning_rate = learning_rate
        self.n_epochs = n_epochs
        self.random_state = random_state

    def _train(self, inputs: np.ndarray, y: np.ndarray, random: np.random.RandomState) -> None:
        self._weights = _random_weights(len(self._labels), inputs.shape[1], random)
        for order in self._epochs(len(y), random):
            _delta_rule(inputs, y, order, self._weights, float(self.learning_rate))

    def _net_outputs(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self._weights.T


class MultilayerPerceptronClassifier(_Perceptron):
    """One hidden layer of sigmoid units, trained by backpropagation: a reconstruction of MLP.

    The inputs, targets and scores are those of `SingleLayerPerceptronClassifier`. After each
    pattern, both layers step down the gradient of the squared error, without momentum.

    Parameters
    ----------
    n_hidden : int, default=16
        Units in the hidden layer.
    learning_rate : float, default=0.2
        The length of a step, as a multiple of the gradient.
    n_epochs : int, default=100
        Passes over the training rows. There is no early stopping.
    random_state : int, RandomState or None, default=0
        Draws the initial weights and each epoch's order of rows.
    """

    def __init__(
        self,
        n_hidden: int = 16,
        *,
        learning_rate: float = 0.2,
        n_epochs: int = 100,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_hidden = n_hidden
        self.learning_rate = learning_rate
        self.n_epochs = n_epochs
        self.random_state = random_state

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require_count("n_hidden")

    def _train(self, inputs: np.ndarray, y: np.ndarray, random: np.random.RandomState) -> None:
        self._network = _Network(
            _random_weights(inputs.shape[1], self.n_hidden, random),
            _random_weights(len(self._labels), self.n_hidden + 1, random),
        )
        patterns = _SparseRows.of(inputs)
        for order in self._epochs(len(y), random):
            _backpropagate(patterns, y, order, self._network, float(self.learning_rate))

    def _net_outputs(self, inputs: np.ndarray) -> np.ndarray:
        return _with_ones(expit(inputs @ self._network.hidden)) @ self._network.output.T


class _Network(NamedTuple):
    """Both layers have a column per hidden unit, so that every inner loop runs along a row."""

    hidden: np.ndarray  # a row per input
    output: np.ndarray  # a row per class


class _SparseRows(NamedTuple):
    """The inputs that are not 0. Most one-hot inputs are, and neither add nor learn anything."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, inputs: np.ndarray) -> _SparseRows:
        rows = csr_array(inputs)
        # Unsigned, so that numba need not allow for negative positions.
        return cls(rows.indptr.astype(np.uint64), rows.indices.astype(np.uint32), rows.data)


def _with_ones(X: np.ndarray) -> np.ndarray:
    result = np.ones((len(X), X.shape[1] + 1))
    result[:, :-1] = X
    return result


def _random_weights(n_rows: int, n_columns: int, random: np.random.RandomState) -> np.ndarray:
    return random.uniform(-_INITIAL_WEIGHT, _INITIAL_WEIGHT, (n_rows, n_columns))


@compiled(error_model="numpy")
def _sigmoid(net: float) -> float:
    return 1 / (1 + np.exp(-net))


@compiled(inline="always")
def _find_steps(nets: np.ndarray, label: int, rate: float, steps: np.ndarray) -> None:
    """How far each output unit's weights move along their inputs, to lower its squared error.

    With a loop of their own, the processor works on several sigmoids at once.
    """
    for k in range(len(nets)):
        output = _sigmoid(nets[k])
        steps[k] = rate * ((k == label) - output) * output * (1 - output)


@compiled(fastmath=_ANY_ORDER)
def _delta_rule(
    inputs: np.ndarray, y: np.ndarray, order: np.ndarray, weights: np.ndarray, rate: float
) -> None:
    """One epoch."""
    n_classes, n_inputs = weights.shape
    nets, steps = np.empty(n_classes), np.empty(n_classes)
    for row in order:
        for k in range(n_classes):
            net = 0.0
            for i in range(n_inputs):
                net += weights[k, i] * inputs[row, i]
            nets[k] = net
        _find_steps(nets, y[row], rate, steps)
        for k in range(n_classes):
            step = steps[k]
            for i in range(n_inputs):
                weights[k, i] += step * inputs[row, i]


@compiled(fastmath=_ANY_ORDER)
def _backpropagate(
    patterns: _SparseRows, y: np.ndarray, order: np.ndarray, network: _Network, rate: float
) -> None:
    """One epoch."""
    starts, columns, values = patterns
    hidden, output = network
    n_hidden = hidden.shape[1]
    activity, blame = np.empty(n_hidden), np.empty(n_hidden)
    nets, steps = np.empty(len(output)), np.empty(len(output))
    for row in order:
        for h in range(n_hidden):
            activity[h] = blame[h] = 0.0
        for entry in range(starts[row], starts[row + 1]):
            column, value = columns[entry], values[entry]
            for h in range(n_hidden):
                activity[h] += value * hidden[column, h]
        for h in range(n_hidden):
            activity[h] = _sigmoid(activity[h])
        for k in range(len(output)):
            net = output[k, n_hidden]
            for h in range(n_hidden):
                net += output[k, h] * activity[h]
            nets[k] = net
        _find_steps(nets, y[row], rate, steps)
        for k in range(len(output)):
            step = steps[k]
            for h in range(n_hidden):
                blame[h] += step * output[k, h]
                output[k, h] += step * activity[h]
            output[k, n_hidden] += step
        for h in range(n_hidden):
            blame[h] *= activity[h] * (1 - activity[h])
        for entry in range(starts[row], starts[row + 1]):
            column, value = columns[entry], values[entry]
            for h in range(n_hidden):
                hidden[column, h] += value * blame[h]
