"""A small neural network over frames: affine layers with rectifiers between, each seeing a few frames."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from pat_tools.dsp.arrays import Floats, extend
from pat_tools.dsp.blocks import History
from pat_tools.dsp.learning.optimizers import Adam, Muon

# Rows of input, and the gradient of the loss as a function of the output.
type Batch = tuple[Floats, Callable[[Floats], Floats]]
WEIGHT_DECAY = 0.08
WARM_UP_STEPS = 100
MANY_WEIGHTS = 50_000  # in a layer


def _product(rows: Floats, weights: Floats, *, is_rectified: bool) -> Floats:
    """A live stream's one row waits for the weights to come from memory, and its zeros need none of them."""
    if is_rectified and rows.shape[:-1] == (1,) and weights.size > MANY_WEIGHTS:
        (used,) = (rows[0] != 0).nonzero()
        rows, weights = rows.take(used, axis=1), weights.take(used, axis=0)
    product: Floats = rows @ weights
    return product


@dataclass(frozen=True)
class Network:
    """Layer i has weights of shape (taps, inputs, outputs). Three taps are `reach(i)` frames apart.

    They lie around the frame, or end at it if the network is `causal`. In a `residual` network, each layer
    with three taps adds its result to that of the layer before.
    """

    centre: Floats
    spread: Floats
    weights: Sequence[Floats]
    biases: Sequence[Floats]
    inputs: tuple[str, ...] = ()  # the names of its features in a `FeatureTable`
    causal: bool = False
    residual: bool = False

    @staticmethod
    def untrained(
        rows: Floats,
        widths: Sequence[int],
        taps: Sequence[int],
        rng: np.random.Generator,
        inputs: tuple[str, ...] = (),
    ) -> Network:
        shapes = [(n, *pair) for n, pair in zip(taps, pairwise([rows.shape[1], *widths]), strict=True)]
        weights = [rng.normal(0, np.sqrt(2 / (n * a)), (n, a, b)).astype(np.float32) for n, a, b in shapes]
        weights[-1] *= 0.2
        biases = [np.zeros(width, np.float32) for width in widths]
        return Network(rows.mean(axis=0), rows.std(axis=0) + np.float32(1e-2), weights, biases, inputs)

    @staticmethod
    def reach(layer: int) -> int:
        return (1 << layer) // 2

    @property
    def span(self) -> int:
        """How many other frames each frame's output depends on."""
        return sum(2 * self.reach(layer) for layer, each in enumerate(self.weights) if len(each) > 1)

    def __call__(self, rows: Floats) -> Floats:
        return self.stream()(rows)

    def stream(self) -> Callable[[Floats], Floats]:
        """The network as a function of blocks of rows. A causal one remembers the blocks before."""
        layers, padding = self._folded_layers, self._padding()
        return lambda rows: self._activations(rows, layers, padding)[-1]

    @cached_property
    def _folded_layers(self) -> list[tuple[Floats, Floats]]:
        """The layers, with the inputs' standardization folded into the first."""
        (first, bias), *others = zip(self.weights, self.biases, strict=True)
        first = first / self.spread[:, None]
        layers = [(first, bias - (self.centre @ first).sum(axis=0)), *others]
        return [(weights.astype(bias.dtype, copy=False), bias) for weights, bias in layers]

    def _padding(self) -> list[Callable[[Floats], Floats]]:
        reaches = map(self.reach, range(len(self.weights)))
        return [History(2 * each) if self.causal else partial(extend, count=each) for each in reaches]

    def _activations(
        self,
        hidden: Floats,
        layers: Iterable[tuple[Floats, Floats]],
        padding: Sequence[Callable[[Floats], Floats]],
    ) -> list[Floats]:
        """Each layer's input, with its taps side by side, and then the output."""
        inputs = []
        for layer, (weights, bias) in enumerate(layers):
            # NumPy takes twice as long to compare with a scalar as with a row.
            before, rows = (
                hidden,
                np.maximum(hidden, np.zeros(hidden.shape[-1], hidden.dtype)) if layer else hidden,
            )
            if len(weights) > 1:
                padded, reach = padding[layer](rows), self.reach(layer)
                rows = np.concatenate(
                    [padded[: -2 * reach], padded[reach:-reach], padded[2 * reach :]], axis=1
                )
            inputs.append(rows)
            hidden = _product(rows, weights.reshape(-1, len(bias)), is_rectified=layer > 0)
            hidden += bias
            if self.residual and len(weights) > 1:
                hidden += before
        return [*inputs, hidden]

    def gradients(self, batch: Batch) -> list[Floats]:
        """The loss's gradients with respect to the weights, and then to the biases."""
        rows, loss_gradient = batch
        layers = zip(self.weights, self.biases, strict=True)
        *inputs, output = self._activations((rows - self.centre) / self.spread, layers, self._padding())
        error = loss_gradient(output).astype(output.dtype, copy=False)
        of_weights, of_biases = [], []
        for layer in reversed(range(len(inputs))):
            weights, after = self.weights[layer], error
            of_weights.append((inputs[layer].T @ error).reshape(weights.shape))
            of_biases.append(np.ones(len(error), error.dtype) @ error)
            if not layer:
                break
            error = error @ weights.reshape(-1, error.shape[1]).T
            error *= inputs[layer] > 0
            if len(weights) > 1:
                error = self._gathered(error, self.reach(layer))
                error = error + after if self.residual else error
        return of_weights[::-1] + of_biases[::-1]

    def _gathered(self, of_taps: Floats, reach: int) -> Floats:
        """Each row's error, from those of all the taps that read it."""
        count, first = len(of_taps), 2 * reach if self.causal else reach
        padded = np.zeros((count + 2 * reach, of_taps.shape[1] // 3), of_taps.dtype)
        for tap, error in enumerate(np.split(of_taps, 3, axis=1)):
            padded[tap * reach :][:count] += error
        own = padded[first:][:count]
        own[0] += padded[:first].sum(axis=0)
        own[-1] += padded[first + count :].sum(axis=0)
        return own

    def trained(
        self, batch: Callable[[], Batch], steps: int, rate: float, hidden: type[Adam | Muon] = Adam
    ) -> Network:
        """A copy after `steps` with weight decay, at a rate that falls linearly to zero.

        The `hidden` layers' weights have that optimizer, and all else has Adam.
        """
        weights = [each.astype(np.float32) for each in self.weights]
        biases = [each.copy() for each in self.biases]
        network = replace(self, weights=weights, biases=biases)
        optimizers = [hidden(each) for each in weights[:-1]] + [Adam(each) for each in weights[-1:] + biases]
        for step in range(1, steps + 1):
            stride = rate * min(step / WARM_UP_STEPS, 1) * (1 - step / steps)
            gradients = network.gradients(batch())
            for values, optimizer, gradient in zip(weights + biases, optimizers, gradients, strict=True):
                values -= stride * (optimizer.step(gradient) + WEIGHT_DECAY * values)
        return network


FEWEST_STEPS = 300
type Examples = list[tuple[Floats, ...]]


def thinned(rows: Floats) -> Floats:
    """Enough rows to measure their mean and spread."""
    return rows[:: 1 + len(rows) // 50_000]
