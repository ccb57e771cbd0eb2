from cervipath.support.errors import CervipathError


def cannot_run(what: str) -> CervipathError:
    return CervipathError(
        f"The classifier uses {what}, which Cervipath cannot run. Use `cervipath train`, or train Random "
        "trees (RTrees) in QuPath on RGB or stain channels with the standard multiscale features."
    )
