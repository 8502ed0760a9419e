"""How every command reports progress and failure, and how it ends."""

import gc
import os
import signal
import sys
import warnings
from contextlib import ExitStack
from typing import Any

import click

from pat_tools import __version__
from pat_tools.errors import InputsFailed, Notice, PatError, UsageError


class Command(click.Command):
    """Turns failures into one line each and an exit status."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.context_settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
        click.version_option(__version__, message="pat-tools %(version)s")(self)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Also notes the word that follows -o and its value."""
        triples = zip(args, args[1:], args[2:], strict=False)
        ctx.meta["after_output"] = next((rest for flag, *rest in triples if flag in ("-o", "--output")), None)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        # Imports make many objects and no garbage, and collecting takes a tenth of a short run.
        gc.set_threshold(200_000)

        def say(message: object, *_where: object) -> None:
            click.echo(f"{ctx.command_path}: {' '.join(str(message).splitlines())}", err=True)

        warnings.simplefilter("always", Notice)
        warnings.showwarning = say  # type: ignore[assignment]
        try:
            if (pair := ctx.meta["after_output"]) and pair[1] in ctx.params.get("paths", ()):
                _refuse_forgotten_name(ctx, *pair)
            super().invoke(ctx)
        except UsageError as error:
            raise click.UsageError(str(error), ctx) from error
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
            ctx.exit(128 + signal.SIGPIPE)
        except (PatError, OSError, MemoryError) as error:
            for failure in (
                error.failures if isinstance(error, InputsFailed) else [str(error) or "out of memory"]
            ):
                say(failure)
            ctx.exit(1)
        finally:
            gc.freeze()


def _refuse_forgotten_name(ctx: click.Context, output: str, following: str) -> None:
    """Only a command that writes audio needs this. The others refuse to replace any recording."""
    if ctx.command.name in ("pat-synth", "lsp-normalize") and not ctx.params["force"]:
        from pat_tools.corpus.outputs import guards

        guards.refuse_forgotten_name(output, following)


class ProgressBar(ExitStack):
    """A bar for each stage, on a terminal only."""

    def __call__(self, stage: str, done: int, total: int) -> None:
        if total < 2 or not sys.stderr.isatty():
            return
        if done == 1:
            self._bar = self.enter_context(click.progressbar(length=total, label=stage, file=sys.stderr))
        self._bar.update(1)
        if done == total:
            self.close()
