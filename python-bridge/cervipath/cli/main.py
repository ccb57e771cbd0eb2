"""The `cervipath` command."""

import io
import sys
import warnings
from functools import partial
from typing import Annotated, Any

import typer

from cervipath.cli import (
    auditing,
    cytology,
    doctor,
    fuse,
    grading,
    measuring,
    patches,
    projects,
    serve,
    training,
    validation,
)
from cervipath.cli.terminal import complain, say
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.version import __version__

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    grading.demo,
    measuring.measure,
    training.train,
    grading.segment,
    grading.grade,
    validation.evaluate,
    validation.cross_validate,
    validation.calibrate,
    auditing.audit,
    projects.annotations,
    fuse.fuse,
    serve.serve,
    doctor.doctor,
):
    app.command()(command)
app.add_typer(patches.app, name="patches")
app.add_typer(cytology.app, name="cytology")


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"cervipath {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Grade cervical biopsies LSIL or HSIL by how far high-grade change rises through the epithelium."""


def _show_warning(
    said: set[str], message: Warning | str, category: type[Warning], *where: Any, **more: Any
) -> None:
    """Once each, though training opens a slide many times."""
    if str(message) not in said:
        said.add(str(message))
        complain(f"{'Warning' if category is CervipathWarning else category.__name__}: {message}")


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0 on success, 1 if any input failed, and 2 for a wrong command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    with warnings.catch_warnings():
        warnings.showwarning = partial(_show_warning, set())
        try:
            app(arguments, prog_name="cervipath")
        except CervipathError as error:
            complain(f"Error: {error}")
            sys.exit(1)
