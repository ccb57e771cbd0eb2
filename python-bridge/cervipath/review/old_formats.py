"""Reviews of formats 1 and 2 as events. The same review always gives the same events."""

from datetime import UTC, datetime
from typing import Any

import orjson
import xxhash

from cervipath.domain.assessment import Grade
from cervipath.domain.sign_out import TERM_OF_GRADE, TERMS, SignOutTerm
from cervipath.review.events import Automatic, Diagnosed, Event, Hold, Mark, SignOut
from cervipath.review.form import Form, Part

EARLIER_IMAGE = "an earlier scan"
"""In place of a fingerprint, which these formats did not keep."""

Entry = dict[str, Any]


def migrated_events(document: Entry, image: str) -> list[Event]:
    """Returns the events of a document's `decisions`, `marks` and `dismissed`, which were said of `image`."""
    image = EARLIER_IMAGE if document.get("rescanned") is True else image
    marks = [
        *({**each, "action": "dismissed"} for each in document.get("dismissed", ())),
        *document.get("marks", ()),
    ]
    events: list[Event] = [_mark(each, image) for each in marks]
    for order, entry in enumerate(document.get("decisions", ())):
        signed = tuple(each.id for each in events if isinstance(each, SignOut))
        events.append(_decision(entry, image, order, signed))
    return events


def decisions_digest(document: Entry) -> str:
    """Returns what a receipt of format 1 holds, if those decisions were about an earlier scan."""
    said = [
        (
            _term(each).grade,
            each.get("automatic_grade") or None,
            each["reviewer"],
            _time(each),
            each["comment"],
        )
        for each in document.get("decisions", ())
    ]
    return xxhash.xxh3_128_hexdigest(orjson.dumps(said))


def _decision(entry: Entry, image: str, order: int, signed: tuple[str, ...]) -> Event:
    term, slides, comment = _term(entry), entry.get("case_slides"), entry["comment"]
    items = {name: value for name, value in (entry.get("items") or {}).items() if value}
    common: Entry = _common(entry, image, term.name, comment, items, slides) | {
        "order": order,
        "automatic": Automatic(grade=entry.get("automatic_grade") or None),
    }
    if not term.is_final:
        return Hold(
            **common, scope="case" if slides else "slide", diagnosis=term.name, items=items, note=comment
        )
    if not slides:
        return Diagnosed(**common, diagnoses=(term.name,), items=items, comment=comment, is_migrated=True)
    form = Form(parts=(Part(diagnoses=(term.name,)),), items=items, comment=comment)
    replaces = tuple(each for each in signed if each != common["id"])
    return SignOut(**common, form=form, case_slides=slides, replaces=replaces)


def _mark(entry: Entry, image: str) -> Mark:
    names = "action", "grade", "reason", "x_um", "y_um", "length_um", "class_name", "teachable"
    said: Entry = {name: entry.get(name) for name in names}
    return Mark(**_common(entry, image, said), **said)


def _common(entry: Entry, image: str, *said: object) -> Entry:
    author, time = " ".join(str(entry["reviewer"]).split()) or "unknown", _time(entry)
    digest = xxhash.xxh3_128_hexdigest(orjson.dumps([author, time, *said], option=orjson.OPT_SORT_KEYS))
    return {
        "id": digest,
        "author": author,
        "time": time if time.tzinfo else time.replace(tzinfo=UTC),
        "image": image,
    }


def _term(entry: Entry) -> SignOutTerm:
    """Format 1 had grades in place of diagnoses."""
    return TERMS[entry["diagnosis"]] if "diagnosis" in entry else TERM_OF_GRADE[Grade(entry["grade"])]


def _time(entry: Entry) -> datetime:
    return datetime.fromisoformat(entry["time"])
