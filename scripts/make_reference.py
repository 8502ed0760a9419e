"""Print docs/reference.md: each command's help."""

import click

from pat_tools.cli.pat_tools import COMMANDS


def reference() -> str:
    pages = ["# Command reference\n\nThis is each command's `--help`. `make docs` writes it.\n"]
    for name, command in COMMANDS.items():
        with click.Context(
            command, info_name=name, terminal_width=100, help_option_names=["-h", "--help"]
        ) as context:
            pages.append(f"## {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(pages)


if __name__ == "__main__":
    click.echo(reference(), nl=False)
