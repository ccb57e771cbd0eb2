"""The command that sets automatic grades against the lab's own sign-outs."""

from pathlib import Path
from typing import Annotated

import typer

from cervipath.cli.terminal import say
from cervipath.support.files import check_output


def audit(
    source: Annotated[Path, typer.Argument(metavar="PROJECT|DIR", help="A QuPath project, or its export.")],
    table: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Gets a row for each case.")] = None,
    classifier: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model whose threshold the sign-outs are to set.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="That model, calibrated.")] = None,
) -> None:
    """Compare automatic grades with sign-outs."""
    if (classifier is None) != (out is None):
        raise typer.BadParameter("give --classifier and --out together.")
    from cervipath.reports.audit import audit_text
    from cervipath.review.audit import AuditedCase
    from cervipath.support.tables import write_table
    from cervipath.workflows import auditing
    from cervipath.workflows.tissue_models import load_classifier

    found = auditing.audit(source)
    say(audit_text(found))
    if table:
        check_output(table, (".csv",), [])
        write_table(table, AuditedCase._fields, found.cases)
    if classifier and out:
        model = load_classifier(classifier)
        check_output(out, (model.suffix,), [classifier])
        done = auditing.calibrate_from_sign_outs(found, model)
        done.classifier.save(out)
        say(f"\nWrote {out} with an operating point of {done.operating_point:.2g}.")
    elif auditing.may_calibrate(found):
        say("\nThese may be enough to set the threshold: add --classifier FILE --out NEW-FILE.")
