"""Networks of sigmoid units, trained pattern by pattern: SLP and MLP.

A layer is a matrix of weights. Its last input is always 1, which gives each unit a bias.
Training takes a layer's units a block at a time, one in each of the processor's lanes.
"""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit, softmax
from sklearn.utils import check_random_state

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._lanes import (
    as_lanes,
    exp_as_fraction,
    in_lanes,
    inlined,
    on_lanes,
    prefetch,
    spread,
    total,
)
from cod_lib.learners._numeric import UnitCoding

_INITIAL_WEIGHT = 0.3  # weights start evenly spread within this distance of 0
_SATURATED = 100.0  # a unit that receives more is too flat to move any weight
_LOOK_AHEAD = 4  # patterns: time enough for one to arrive from main memory


class _Perceptron(TabularClassifier):
    """The inputs, the epochs and the scores, which are the same for any number of layers."""

    learning_rate: float
    n_epochs: int
    random_state: int | np.random.RandomState | None

    def _train(self, patterns: _Patterns, n_inputs: int, random: np.random.RandomState) -> None:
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
        coding = self._coding = UnitCoding.of(X, self._schema.n_values, split_binary=True)
        patterns = _Patterns(2 * coding.numbers(X) - 1, coding.columns_on(X), y)
        n_inputs = len(coding.numeric) + len(coding.owner) + 1
        self._train(patterns, n_inputs, check_random_state(self.random_state))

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

    def _train(self, patterns: _Patterns, n_inputs: int, random: np.random.RandomState) -> None:
        n_classes, rate = len(self._labels), float(self.learning_rate)
        weights = in_lanes(_random_weights(n_classes, n_inputs, random).T)
        targets = in_lanes(np.eye(n_classes))
        for order in self._epochs(len(patterns.y), random):
            _delta_rule(*patterns, order, targets, weights, rate)
        self._weights = weights[:, :n_classes]

    def _net_outputs(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self._weights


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

    def _train(self, patterns: _Patterns, n_inputs: int, random: np.random.RandomState) -> None:
        n_classes, rate = len(self._labels), float(self.learning_rate)
        network = _Network.of(
            _random_weights(n_inputs, self.n_hidden, random),
            _random_weights(n_classes, self.n_hidden + 1, random),
        )
        targets = in_lanes(np.eye(n_classes))
        for order in self._epochs(len(patterns.y), random):
            _backpropagate(*patterns, order, targets, *network, rate)
        self._hidden, self._output = network.layers(self.n_hidden)

    def _net_outputs(self, inputs: np.ndarray) -> np.ndarray:
        return _with_ones(expit(inputs @ self._hidden)) @ self._output.T


class _Patterns(NamedTuple):
    """The training rows. Most one-hot inputs are 0, and neither add nor learn anything."""

    numbers: np.ndarray
    ones: np.ndarray  # the positions of the one-hot inputs that are 1
    y: np.ndarray


class _Network(NamedTuple):
    """An MLP in training, in lanes."""

    hidden: np.ndarray  # by input and hidden unit
    output: np.ndarray  # by class and hidden unit
    bias: np.ndarray  # by class
    activity: np.ndarray  # of the hidden units, for the current pattern
    signal: np.ndarray  # what each output unit receives, and then its step

    @classmethod
    def of(cls, hidden: np.ndarray, output: np.ndarray) -> _Network:
        parts = hidden, output[:, :-1], output[:, -1], hidden[0], output[:, -1]
        network = cls(*map(in_lanes, parts))
        network.hidden[-1, hidden.shape[1] :] = -_SATURATED  # silences the spare lanes
        return network

    def layers(self, n_hidden: int) -> tuple[np.ndarray, np.ndarray]:
        output = self.output[:, :n_hidden], self.bias[: len(self.output)]
        return self.hidden[:, :n_hidden], np.column_stack(output)


def _with_ones(X: np.ndarray) -> np.ndarray:
    result = np.ones((len(X), X.shape[1] + 1))
    result[:, :-1] = X
    return result


def _random_weights(n_rows: int, n_columns: int, random: np.random.RandomState) -> np.ndarray:
    return random.uniform(-_INITIAL_WEIGHT, _INITIAL_WEIGHT, (n_rows, n_columns))


@inlined
def _sigmoid(net: Any) -> Any:
    above, below = exp_as_fraction(net, _SATURATED)
    return above / (above + below)


@inlined
def _next_row(
    numbers: np.ndarray, ones: np.ndarray, y: np.ndarray, order: np.ndarray, turn: int
) -> int:
    """The row whose turn it is. The processor cannot guess a shuffled order, so it is told."""
    if turn + _LOOK_AHEAD < len(order):
        soon = order[turn + _LOOK_AHEAD]
        prefetch(numbers, soon)
        prefetch(ones, soon)
        prefetch(y, soon)
    return order[turn]


@inlined
def _respond(weights: Any, block: int, numbers: np.ndarray, ones: np.ndarray, row: int) -> Any:
    """The outputs of a block of units in the first layer."""
    net = weights[-1, block]
    n = numbers.shape[1]
    for pair in range(n // 2):  # two at a time, as each addition must wait for the last
        i = 2 * pair
        net += numbers[row, i] * weights[i, block] + numbers[row, i + 1] * weights[i + 1, block]
    if n % 2:
        net += numbers[row, n - 1] * weights[n - 1, block]
    for i in range(ones.shape[1]):
        net += weights[ones[row, i], block]
    return _sigmoid(net)


@inlined
def _learn(
    weights: Any, block: int, numbers: np.ndarray, ones: np.ndarray, row: int, step: Any
) -> None:
    """Move each unit's weights along the inputs, by its step."""
    weights[-1, block] += step
    for i in range(numbers.shape[1]):
        weights[i, block] += numbers[row, i] * step
    for i in range(ones.shape[1]):
        weights[ones[row, i], block] += step


@on_lanes
def _delta_rule(
    numbers: np.ndarray,
    ones: np.ndarray,
    y: np.ndarray,
    order: np.ndarray,
    target_lanes: np.ndarray,
    weight_lanes: np.ndarray,
    rate: float,
) -> None:
    """One epoch."""
    targets, weights = as_lanes(target_lanes), as_lanes(weight_lanes)
    for turn in range(len(order)):
        row = _next_row(numbers, ones, y, order, turn)
        for block in range(weights.shape[1]):
            out = _respond(weights, block, numbers, ones, row)
            step = rate * (targets[y[row], block] - out) * (out * (1 - out))
            _learn(weights, block, numbers, ones, row, step)


@on_lanes
def _backpropagate(
    numbers: np.ndarray,
    ones: np.ndarray,
    y: np.ndarray,
    order: np.ndarray,
    target_lanes: np.ndarray,
    hidden_lanes: np.ndarray,
    output_lanes: np.ndarray,
    bias_lanes: np.ndarray,
    activity_lanes: np.ndarray,
    signal: np.ndarray,
    rate: float,
) -> None:
    """One epoch."""
    targets, hidden, output = as_lanes(target_lanes), as_lanes(hidden_lanes), as_lanes(output_lanes)
    bias, activity, signals = as_lanes(bias_lanes), as_lanes(activity_lanes), as_lanes(signal)
    for turn in range(len(order)):
        row = _next_row(numbers, ones, y, order, turn)
        for h in range(len(activity)):
            activity[h] = _respond(hidden, h, numbers, ones, row)
        for k in range(len(output)):
            net = spread(0.0)
            for h in range(len(activity)):
                net += output[k, h] * activity[h]
            signal[k] = total(net)
        for block in range(len(bias)):
            out = _sigmoid(signals[block] + bias[block])
            signals[block] = rate * (targets[y[row], block] - out) * (out * (1 - out))
            bias[block] += signals[block]
        for h in range(len(activity)):
            active = activity[h]
            blame = spread(0.0)
            for k in range(len(output)):
                step = signal[k]
                blame += step * output[k, h]
                output[k, h] += step * active
            _learn(hidden, h, numbers, ones, row, blame * (active * (1 - active)))
