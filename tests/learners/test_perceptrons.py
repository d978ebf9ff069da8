import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from cod_lib.learners import MultilayerPerceptronClassifier, SingleLayerPerceptronClassifier
from cod_lib.learners._lanes import in_lanes
from cod_lib.learners.perceptrons import _backpropagate, _Network, _Patterns


def small_task(n_classes):
    """A table, its classes, and the inputs that a network should make of it."""
    random = np.random.default_rng(0)
    number, colour, flag = random.normal(5, 3, 20), np.arange(20) % 3, np.arange(20) % 2
    X = pd.DataFrame({"number": number, "colour": pd.Categorical(colour), "flag": flag == 1})
    scaled = 2 * (number - number.min()) / np.ptp(number) - 1
    inputs = np.column_stack([scaled, np.eye(3)[colour], np.eye(2)[flag], np.ones(20)])
    return X, random.permutation(20) % n_classes, inputs


def shares(outputs):
    return outputs / outputs.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("n_classes", [3, 11])
def test_single_layer_against_the_reference_implementation(n_classes):
    X, y, inputs = small_task(n_classes)
    random = np.random.RandomState(0)
    weights = random.uniform(-0.3, 0.3, (n_classes, 7))
    for _ in range(100):
        for row in random.permutation(20):
            out = expit(weights @ inputs[row])
            weights += 0.5 * np.outer(
                (np.eye(n_classes)[y[row]] - out) * out * (1 - out), inputs[row]
            )
    found = SingleLayerPerceptronClassifier().fit(X, y).predict_proba(X)
    assert_allclose(found, shares(expit(inputs @ weights.T)), rtol=1e-9)


@pytest.mark.parametrize(("n_hidden", "n_classes"), [(3, 3), (16, 3), (19, 11)])
def test_multilayer_against_the_reference_implementation(n_hidden, n_classes):
    X, y, inputs = small_task(n_classes)
    random = np.random.RandomState(0)
    hidden = random.uniform(-0.3, 0.3, (7, n_hidden))
    output = random.uniform(-0.3, 0.3, (n_classes, n_hidden + 1))
    for _ in range(100):
        for row in random.permutation(20):
            activity = np.append(expit(inputs[row] @ hidden), 1)
            out = expit(output @ activity)
            delta = (np.eye(n_classes)[y[row]] - out) * out * (1 - out)
            hidden += 0.2 * np.outer(inputs[row], (delta @ output * activity * (1 - activity))[:-1])
            output += 0.2 * np.outer(delta, activity)
    expected = shares(expit(expit(inputs @ hidden) @ output[:, :-1].T + output[:, -1]))
    found = MultilayerPerceptronClassifier(n_hidden).fit(X, y).predict_proba(X)
    assert_allclose(found, expected, rtol=1e-9)


def test_a_step_follows_the_numerical_gradient_of_the_squared_error():
    random = np.random.default_rng(0)
    x, weights = np.array([[0.5, 0, -1, 1]]), random.normal(size=20)

    def unpack(flat):
        return flat[:12].reshape(4, 3), flat[12:].reshape(2, 4)

    def error(flat):
        hidden, output = unpack(flat)
        return np.sum((expit(output @ np.append(expit(x @ hidden), 1)) - [0, 1]) ** 2) / 2

    gradient = [(error(weights + d) - error(weights - d)) / 2e-6 for d in 1e-6 * np.eye(20)]
    network = _Network.of(*unpack(weights))
    patterns = _Patterns(x[:, :-1], np.empty((1, 0), np.uint32), np.array([1]))
    _backpropagate(*patterns, np.array([0]), in_lanes(np.eye(2)), *network, 1.0)
    after = np.concatenate(network.layers(3), axis=None)
    assert_allclose(weights - after, gradient, atol=1e-8)


def test_exclusive_or_needs_the_hidden_layer():
    X = np.tile([[0, 0], [1, 1], [0, 1], [1, 0]], (50, 1))
    y = X[:, 0] ^ X[:, 1]
    assert SingleLayerPerceptronClassifier().fit(X, y).score(X, y) <= 0.75
    assert MultilayerPerceptronClassifier().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    "setting", [{"n_hidden": 0}, {"n_epochs": 2.5}, {"learning_rate": 0}, {"learning_rate": None}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))} of"):
        MultilayerPerceptronClassifier(**setting).fit([[0], [1]], [0, 1])
