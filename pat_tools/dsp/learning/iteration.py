"""The loop of every trainer, which can resume from a checkpoint."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple, Protocol

from pat_tools.dsp.arrays import Floats

type Saved = tuple[dict[str, Floats], dict[str, Any]]  # arrays, and facts in JSON
STAGE = "iterations"


class CheckpointStore(Protocol):
    def load(self, stage: str) -> Saved | None: ...

    def save(self, stage: str, arrays: Mapping[str, Floats], facts: dict[str, Any]) -> None: ...


class Form[State](NamedTuple):
    pack: Callable[[State], Saved]
    unpack: Callable[[dict[str, Floats], dict[str, Any]], State]


def of_arrays(kind: Any) -> Form[Any]:
    """The checkpoint form of a dataclass whose fields are all arrays."""
    return Form(
        lambda state: ({each.name: getattr(state, each.name) for each in fields(kind)}, {}),
        lambda arrays, _: kind(**arrays),
    )


def repeat[State](
    step: Callable[[State, int], tuple[State, float]],
    start: Callable[[], State],
    count: int,
    form: Form[State],
    checkpoint: CheckpointStore | None,
) -> tuple[State, list[float]]:
    """The state after `count` steps, which are numbered from 1, and the objective that each began with."""
    saved = checkpoint.load(STAGE) if checkpoint else None
    state, objectives = (
        (form.unpack(saved[0], saved[1]["state"]), saved[1]["objectives"]) if saved else (start(), [])
    )
    while len(objectives) < count:
        state, objective = step(state, len(objectives) + 1)
        objectives.append(objective)
        if checkpoint:
            arrays, facts = form.pack(state)
            checkpoint.save(STAGE, arrays, {"state": facts, "objectives": objectives})
    return state, objectives
