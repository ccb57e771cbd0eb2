from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all. Raising from it cancels the job."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The listener for callers that do not watch."""
