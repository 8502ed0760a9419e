"""Where a run's results go, and which machines make them."""

import os
from dataclasses import dataclass

from pat_tools.corpus.parallel.machines import MachineOptions, Machines
from pat_tools.corpus.source import Name
from pat_tools.errors import UsageError
from pat_tools.formats import pictures


@dataclass(frozen=True)
class Destination(Machines):
    """Where results go: standard output, `output`, or a file for each input under `out_dir`.

    `plot` is a picture's file, or a folder for a picture of each input. `force` redoes the files in these
    folders, even those that are up to date, were edited or are not ours. `prune` removes our earlier
    outputs of this kind whose inputs are not in this run. `shard` is (K, N), for the Kth of N
    parts of the inputs. `plot_range` is the first and the last second that a picture shows.
    """

    output: Name | None = None
    out_dir: Name | None = None
    plot: Name | None = None
    force: bool = False
    prune: bool = False
    shard: tuple[int, int] = 1, 1
    plot_range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.output is not None and self.out_dir is not None:
            raise UsageError("-o and --out-dir exclude each other")
        if self.prune and self.out_dir is None:
            raise UsageError("--prune needs --out-dir")
        if not 1 <= self.shard[0] <= self.shard[1]:
            raise UsageError("--shard takes K/N, with K from 1 to N")
        if self.plot_range and (self.plot is None or not 0 <= self.plot_range[0] < self.plot_range[1]):
            raise UsageError("--plot-range needs --plot, and takes a start and a later end, in seconds")
        if self.plot is not None:
            pictures.check(None if self.plots_in_folder else self.plot)
            if self.output is not None and os.path.abspath(self.output) == os.path.abspath(self.plot):
                raise UsageError("-o and --plot name the same file")

    @property
    def ending(self) -> str:
        """The file extension of `output`, in lower case."""
        return os.path.splitext(self.output or "")[1].lower()

    @property
    def is_standard_output(self) -> bool:
        return self.out_dir is None and os.fspath(self.output or "-") in ("-", "/dev/stdout")

    @property
    def plots_in_folder(self) -> bool:
        return self.plot is not None and (os.fspath(self.plot).endswith("/") or os.path.isdir(self.plot))


class FileOptions(MachineOptions, total=False):
    """The keywords that stand for a `Destination`, in a command that draws no picture."""

    output: Name | None
    out_dir: Name | None
    force: bool
    prune: bool
    shard: tuple[int, int]


class DestinationOptions(FileOptions, total=False):
    plot: Name | None
    plot_range: tuple[float, float] | None
