class CervipathError(Exception):
    """A fault that the user can mend. The message names the cause and the remedy."""


class CervipathWarning(UserWarning):
    """Part of the input was not used, and the user should know which."""


class ContradictedError(CervipathError):
    """Diagnoses were not learnt, since a model firmly contradicts them. The user may insist."""
