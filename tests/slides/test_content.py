import cv2
import numpy as np

from cervipath import Grade
from cervipath.phantom.biopsy import make_biopsy
from cervipath.slides.content import content_print, matching_print
from cervipath.slides.slide import ArraySlide


def test_a_slide_is_known_through_another_decoder_and_no_other_slide_is():
    pictures = [make_biopsy(Grade.HSIL, seed, length_um=800).render(2.0)[:350, :400] for seed in range(8)]
    prints = [content_print(ArraySlide("a", each, 2.0)) for each in pictures]
    for picture, own in zip(pictures, prints, strict=True):
        again = cv2.imdecode(cv2.imencode(".jpg", picture)[1], cv2.IMREAD_COLOR)
        seen = content_print(ArraySlide("b", again, 2.0))
        assert matching_print(seen, prints) == own
        assert matching_print(seen, set(prints) - {own}) is None


def test_a_blank_slide_matches_none():
    blank = content_print(ArraySlide("a", np.full((300, 300, 3), 240, np.uint8), 1.0))
    assert matching_print(blank, [blank]) is None
