"""A small neural network over frames: affine layers with rectifiers between, each seeing a few frames."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from pat_tools.dsp.arrays import Floats, extend
from pat_tools.dsp.learning.optimizers import Adam, Muon

# Rows of input, and the gradient of the loss as a function of the output.
type Batch = tuple[Floats, Callable[[Floats], Floats]]
WEIGHT_DECAY = 0.08
WARM_UP_STEPS = 100


@dataclass(frozen=True)
class Network:
    """Layer i has weights of shape (taps, inputs, outputs). Three taps are `reach(i)` frames apart."""

    centre: Floats
    spread: Floats
    weights: Sequence[Floats]
    biases: Sequence[Floats]
    inputs: tuple[str, ...] = ()  # the names of its features in a `FeatureTable`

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

    def __call__(self, rows: Floats) -> Floats:
        return self._activations(rows, self._folded_layers)[-1]

    @cached_property
    def _folded_layers(self) -> list[tuple[Floats, Floats]]:
        """The layers, with the inputs' standardization folded into the first."""
        (first, bias), *others = zip(self.weights, self.biases, strict=True)
        first = first / self.spread[:, None]
        return [(first, bias - (self.centre @ first).sum(axis=0)), *others]

    def _activations(self, hidden: Floats, layers: Iterable[tuple[Floats, Floats]]) -> list[Floats]:
        """Each layer's input, with its taps side by side, and then the output."""
        inputs = []
        for layer, (weights, bias) in enumerate(layers):
            if layer:
                np.maximum(hidden, 0, out=hidden)
            if len(weights) > 1:
                padded = extend(hidden, reach := self.reach(layer))
                hidden = np.concatenate([padded[: -2 * reach], hidden, padded[2 * reach :]], axis=1)
            inputs.append(hidden)
            hidden = hidden @ weights.reshape(-1, len(bias))
            hidden += bias
        return [*inputs, hidden]

    def gradients(self, batch: Batch) -> list[Floats]:
        """The loss's gradients with respect to the weights, and then to the biases."""
        rows, loss_gradient = batch
        layers = zip(self.weights, self.biases, strict=True)
        *inputs, output = self._activations((rows - self.centre) / self.spread, layers)
        error = loss_gradient(output).astype(output.dtype)
        of_weights, of_biases = [], []
        for layer in reversed(range(len(inputs))):
            weights = self.weights[layer]
            of_weights.append((inputs[layer].T @ error).reshape(weights.shape))
            of_biases.append(error.sum(axis=0))
            if not layer:
                break
            error = error @ weights.reshape(-1, error.shape[1]).T
            error *= inputs[layer] > 0
            if len(weights) > 1:
                reach = self.reach(layer)
                earlier, error, later = np.split(error, 3, axis=1)
                error[:-reach] += earlier[reach:]
                error[reach:] += later[:-reach]
                error[0] += earlier[:reach].sum(axis=0)
                error[-1] += later[-reach:].sum(axis=0)
        return of_weights[::-1] + of_biases[::-1]

    def trained(
        self, batch: Callable[[], Batch], steps: int, rate: float, hidden: type[Adam | Muon] = Adam
    ) -> Network:
        """A copy after `steps` with weight decay, at a rate that falls linearly to zero.

        The `hidden` layers' weights have that optimizer, and all else has Adam.
        """
        weights, biases = [each.copy() for each in self.weights], [each.copy() for each in self.biases]
        network = replace(self, weights=weights, biases=biases)
        optimizers: list[Adam | Muon] = [*map(hidden, weights[:-1]), *map(Adam, weights[-1:] + biases)]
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
