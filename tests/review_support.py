"""A case in memory, with all that a pathologist can do to it. Shapes are in micrometres."""

import itertools
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import shapely

from cervipath.domain.assessment import Grade
from cervipath.domain.margins import Lesion, Margin
from cervipath.review.case import review_case
from cervipath.review.events import Automatic, Diagnosed, Mark, Opened
from cervipath.review.evidence import Evidence, MarkedFinding
from cervipath.review.lessons import Pupil
from cervipath.review.log import Review
from cervipath.review.signing import Draft, preview, sign
from cervipath.review.slide import SlideFacts

_TICKS = itertools.count()


def stamp(author="Dr A"):
    tick = next(_TICKS)
    return {
        "id": f"e{tick}",
        "author": author,
        "time": datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=tick),
    }


def at(x):
    return shapely.box(x - 200, 0, x, 200)


def section(name, grade=None, cut=None, added=(), gland_um=None, **ends):
    """`HSIL`, `Review` and `LSIL` give the x at which such a finding ends, and `cut` that of the margin."""
    findings = [
        MarkedFinding(number, Grade(kind), 200, gland_um, at(x))
        for number, (kind, x) in enumerate(ends.items(), 1)
    ]
    lines = [(Margin.ENDOCERVICAL, shapely.LineString([(cut, 0), (cut, 200)]))] if cut else []
    automatic = Automatic(
        grade=grade or next(iter(ends), "No SIL"), probability=0.5, model="m", model_sha256="5e"
    )
    evidence = Evidence(findings, [(Lesion(kind), at(x)) for kind, x in dict(added).items()], lines)
    return SlideFacts(name, Review(image=f"image of {name}"), automatic, evidence)


class Bench:
    def __init__(self, *slides):
        self.slides = {each.name: each for each in slides}

    @property
    def case(self):
        return review_case("C1", list(self.slides.values()))

    @property
    def taught(self):
        return [each and each.diagnosis for each in self.case.lessons([Pupil(1)] * len(self.slides))]

    @property
    def margins(self):
        return {each.lesion: each.status for each in self.case.margins.of_case}

    def change(self, name, **changes):
        self.slides[name] = replace(self.slides[name], **changes)

    def add(self, name, *events):
        slide = self.slides[name]
        review = slide.review.with_events(events)
        marks = {each.place: each for each in review.marks}
        findings = [each._replace(mark=marks.get(each.number)) for each in slide.evidence.findings]
        self.change(name, review=review, evidence=replace(slide.evidence, findings=findings))

    def do(self, kind, *names, **said):
        common = stamp()
        for name in names or self.slides:
            self.add(name, kind(**common, image=self.slides[name].review.image, **said))

    def open(self, *names):
        for name in names or self.slides:
            self.do(Opened, name, automatic=self.slides[name].automatic)

    def mark(self, name, action, place=1):
        self.do(Mark, name, action=action, grade="HSIL", reason="detached", x_um=place, y_um=0, place=place)

    def diagnose(self, name, *diagnoses):
        self.do(Diagnosed, name, diagnoses=diagnoses, automatic=self.slides[name].automatic)

    def rescan(self, name, image):
        self.change(name, review=replace(self.slides[name].review, image=image))
        self.add(name)

    def draft(self, *diagnoses, reason="", author="Dr A", **form):
        return Draft(**stamp(author), form={"parts": [{"diagnoses": diagnoses}]} | form, reason=reason)

    def preview(self, draft):
        return preview("C1", list(self.slides.values()), draft)

    def asked(self, *diagnoses, **form):
        return [each.kind for each in self.preview(self.draft(*diagnoses, **form)).questions]

    def read(self, draft):
        shown = self.preview(draft)
        return draft.model_copy(
            update={"shown": shown.text, "answered": [each.text for each in shown.questions]}
        )

    def submit(self, draft):
        for name, event in zip(self.slides, sign("C1", list(self.slides.values()), draft), strict=True):
            self.add(name, event)
        return event

    def sign(self, *diagnoses, **form):
        return self.submit(self.read(self.draft(*diagnoses, **form)))
