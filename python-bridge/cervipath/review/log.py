"""One slide's log. Events are only ever added, and two logs merge by union."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from cervipath.review.events import Event, Log, Mark
from cervipath.review.old_formats import migrated_events

FORMAT_VERSION = 3
MALFORMED = ValueError, KeyError, TypeError, AttributeError, OverflowError

Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Review:
    """A slide's log, and the image that the slide is now."""

    events: tuple[Event, ...] = ()
    """Oldest first, those about earlier images included."""
    image: str = ""

    def current(self, kind: type[Kind]) -> list[Kind]:
        """Returns the events of that kind that were said of this image."""
        return [each for each in self.events if each.image == self.image and isinstance(each, kind)]

    @property
    def marks(self) -> list[Mark]:
        """Returns the last mark on each finding."""
        return list({(each.reason, each.x_um, each.y_um): each for each in self.current(Mark)}.values())

    def with_events(self, events: Iterable[Event]) -> "Review":
        return Review(union([*self.events, *events]), self.image)

    def document(self) -> dict[str, Any]:
        """Returns the content of `review.json`."""
        return Log(events=self.events).model_dump(mode="json")


def union(events: Iterable[Event]) -> tuple[Event, ...]:
    """Returns each once, oldest first. Two that share an id but differ are both kept."""
    by_content = {each.model_dump_json(): each for each in events}
    return tuple(each for _, each in sorted(by_content.items(), key=lambda item: (item[1].when, item[0])))


def parse_review(document: dict[str, Any], image: str = "", graded_image: str | None = None) -> Review:
    """Reads a `review.json` of any format. Raises one of `MALFORMED`.

    Formats 1 and 2 name no image, and are taken to be of `graded_image` if that is given.
    """
    if document.get("format_version", 1) > FORMAT_VERSION:
        raise ValueError("a later Cervipath wrote it")
    old = migrated_events(document, image if graded_image is None else graded_image)
    return Review(union([*old, *Log(events=document.get("events", ())).events]), image)
