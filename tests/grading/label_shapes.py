"""Label maps with a known answer, drawn in µm at any angle, thickness and pixel size."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

HSIL, LSIL, NORMAL, GLAND, IMMUNE, BLOOD, STROMA, GLASS = range(8)
HALF_LENGTH, STROMA_DEPTH = 800, 400


@dataclass
class Scene:
    """`u` runs along the epithelium, and `v` up from its base."""

    thickness: float = 250
    pixel: float = 4
    angle: float = 20
    mirrored: bool = False
    seed: int = 0

    def __post_init__(self):
        self.random = np.random.default_rng(self.seed)
        axis = np.arange(-1250, 1250, self.pixel, dtype=np.float32)
        x, y = np.meshgrid(axis + self.random.random() * self.pixel, axis + self.random.random() * self.pixel)
        cos, sin = np.float32(np.cos(np.radians(self.angle))), np.float32(np.sin(np.radians(self.angle)))
        self.u, self.v = (x * cos + y * sin) * (-1 if self.mirrored else 1), y * cos - x * sin

    def layers(self, level, upper=LSIL, v=None, within=None):
        v = self.v if v is None else v
        within = abs(self.u) < HALF_LENGTH if within is None else within
        labels = np.full(v.shape, GLASS, np.uint8)
        for top, tissue in (self.thickness, upper), (level * self.thickness, HSIL), (0, STROMA):
            labels[within & (v > -STROMA_DEPTH) & (v < top)] = tissue
        return labels

    def box(self, width, bottom, top, at=0):
        return (abs(self.u - at) < width / 2) & (self.v >= bottom) & (self.v < top)

    def ellipse(self, width, height, v, at=0):
        return np.hypot((self.u - at) / width, (self.v - v) / height) < 0.5

    def blotches(self, share, size):
        noise = self.random.standard_normal(self.u.shape, np.float32)
        noise = cv2.GaussianBlur(noise, (0, 0), size / self.pixel) if size else noise
        return noise < np.quantile(noise[::3, ::3], share)


def painted(labels, where, tissue):
    return np.where(where, tissue, labels).astype(np.uint8)


# Shapes whose involvement is `level`.


def flat(s, level):
    return s.layers(level)


def wavy(s, level):
    nearest = s.u.copy()
    for _ in range(12):
        slope = 70 / 230 * np.cos(nearest / 230)
        nearest += 0.6 * (s.u - nearest + (s.v - 70 * np.sin(nearest / 230)) * slope) / (1 + slope**2)
    distance = np.hypot(s.u - nearest, s.v - 70 * np.sin(nearest / 230))
    return s.layers(level, v=distance * np.sign(s.v - 70 * np.sin(s.u / 230)))


def polyp(s, level):
    return s.layers(level, v=np.hypot(s.u, s.v) - 80, within=True)


def fold(s, level, gap=200):
    from_axis = np.hypot(np.maximum(s.u, 0), s.v)
    return s.layers(level, v=s.thickness + gap / 2 - from_axis, within=s.u > -600)


def tight_fold(s, level):
    return fold(s, level, gap=30)


def closed_lumen(s, level):
    return s.layers(level, v=s.thickness + 150 - np.hypot(s.u, s.v), within=True)


def cleft(s, level, tissue=GLASS):
    return painted(flat(s, level), s.ellipse(900, 80, 0) & (s.v < 0), tissue)


def bleeding_under_base(s, level):
    return cleft(s, level, BLOOD)


def lifted_end(s, level):
    return painted(flat(s, level), (s.v < 0) & (s.v > -s.u / 12), GLASS)


def lifted_whole(s, level):
    return painted(flat(s, level), (s.v < 0) & (s.v > -40), GLASS)


def thin_stroma(s, level):
    return painted(flat(s, level), s.v < -60, GLASS)


def speckled(s, level):
    labels = painted(flat(s, level), s.box(2 * HALF_LENGTH, -150, 0) & s.blotches(0.6, 20), IMMUNE)
    return painted(labels, (labels != GLASS) & s.blotches(0.12, 0), s.random.integers(0, 8, labels.shape))


def rimmed(s, level):
    labels = flat(s, level)
    from_tissue = cv2.distanceTransform((labels == GLASS).view(np.uint8), cv2.DIST_L2, 5) * s.pixel
    return painted(labels, (labels == GLASS) & (from_tissue < 16), STROMA)


def covered(s, level, tissue=BLOOD, depth=150):
    return painted(flat(s, level), s.box(900, s.thickness, s.thickness + depth), tissue)


def under_mucus(s, level):
    return covered(s, level, STROMA, 60)


def under_columnar_cells(s, level):
    return covered(s, level, GLAND, 35)


def facing_another_piece(s, level):
    return painted(flat(s, level), s.box(1000, s.thickness + 50, s.thickness + 350), STROMA)


def slanted_ends(s, level):
    return s.layers(level, within=abs(s.u + 0.6 * s.v) < 650)


def cracked(s, level):
    return painted(flat(s, level), s.box(30, -50, 1000), GLASS)


def vacuolated(s, level):
    return painted(flat(s, level), s.box(1400, 20, s.thickness - 20) & s.blotches(0.05, 5), GLASS)


def specks_of_stroma(s, level):
    speck = np.hypot(s.u % 150 - 75, s.v - level * s.thickness - 35) < 15
    return painted(flat(s, level), speck & s.box(1400, 0, s.thickness - 20), STROMA)


def over_glands(s, level):
    labels = painted(flat(s, level), s.ellipse(400, 160, -80), GLAND)
    return painted(labels, s.ellipse(340, 100, -80), GLASS)


def ends_in_endocervix(s, level):
    labels = painted(flat(s, level), s.box(400, 0, 1000, at=600), GLASS)
    return painted(labels, s.box(400, 0, 30, at=600), GLAND)


def running_off_the_image(s, level):
    labels = s.layers(level, within=True)
    return labels[len(labels) // 8 : -len(labels) // 8, len(labels) // 8 : -len(labels) // 8]


MEASURABLE = [
    *(
        flat,
        wavy,
        polyp,
        fold,
        tight_fold,
        closed_lumen,
        cleft,
        bleeding_under_base,
        lifted_end,
        lifted_whole,
    ),
    *(thin_stroma, speckled, rimmed, covered, under_mucus, under_columnar_cells, facing_another_piece),
    *(
        slanted_ends,
        cracked,
        vacuolated,
        specks_of_stroma,
        over_glands,
        ends_in_endocervix,
        running_off_the_image,
    ),
]


# Shapes with a set of right grades.


def papillae(s, level, *, across, spacing=250, cuff=22):
    beside = (s.u + spacing / 2) % spacing - spacing / 2
    above = s.v - 0.55 * s.thickness if across else np.maximum(s.v - 0.65 * s.thickness + 16, 0)
    from_core = np.where((abs(s.u) < 650) & (s.v >= 0), np.hypot(beside, above) - 16, np.inf)
    labels = painted(s.layers(level), (from_core < cuff) & (s.v < s.thickness), HSIL)
    return painted(labels, from_core < 0, STROMA)


def focus(s, width=150, level=0.85, at=0, upper=NORMAL):
    return painted(s.layers(0, upper), s.box(width, 0, level * s.thickness, at), HSIL)


def scattered(s, share, size, upper=NORMAL, tissue=HSIL):
    labels = s.layers(0, upper)
    return painted(labels, (labels == upper) & s.blotches(share, size), tissue)


def inflamed(s, tissue):
    labels = focus(s, 400, 0.7, upper=LSIL)
    return painted(labels, (labels == HSIL) & s.blotches(0.3, 8), tissue)


def detached(s, level, upper):
    return painted(s.layers(level, upper), s.v < 0, GLASS)


def gland(s, neck=0):
    return painted(s.layers(0.12), s.ellipse(300, 200, -200) | s.box(neck, -200, 0), HSIL)


def torn(s, left):
    return painted(s.layers(left / s.thickness), s.box(500, left, 1000), GLASS)


def buried(s):
    return painted(s.layers(0.9), s.box(2 * HALF_LENGTH, s.thickness, s.thickness + 300), STROMA)


def rete_pegs(s):
    v = s.v + 60 * (1 + np.sin(s.u / 45))
    labels = painted(s.layers(0, NORMAL), (abs(s.u) < HALF_LENGTH) & (v > 0) & (s.v < 1), NORMAL)
    from_stroma = cv2.distanceTransform((labels != STROMA).view(np.uint8), cv2.DIST_L2, 5) * s.pixel
    return painted(labels, (labels == NORMAL) & (from_stroma < 22), HSIL)


def tangential(s, tissue):
    from_core = np.hypot(s.u % 220 - 110, s.v % 220 - 110) - 20
    labels = painted(np.where(from_core < 22, HSIL, tissue), from_core < 0, STROMA)
    return painted(labels, ~s.box(880, -440, 440), GLASS)


def blistered(s, level):
    return painted(flat(s, level), s.ellipse(300, 0.3 * s.thickness, 0.55 * s.thickness), GLASS)


def flap(s):
    return painted(s.layers(0.2), (s.u > 200) & (s.v < 0), GLASS)


def dark_film(s):
    return painted(s.layers(0, NORMAL), s.box(1200, s.thickness - 12, s.thickness), HSIL)


def fragment(s, width=150):
    return painted(s.layers(0, NORMAL), s.ellipse(width, width / 2, s.thickness + 200), HSIL)


def endocervix(s):
    return painted(painted(s.layers(0), s.v >= 0, GLASS), s.box(2 * HALF_LENGTH, 0, 35), GLAND)


FLAGGED = "HSIL|Review"
GRADED = {
    "normal": (lambda s: s.layers(0, NORMAL), "No SIL"),
    "scattered high-grade pixels": (lambda s: scattered(s, 0.06, 0), "No SIL"),
    "scattered high-grade specks": (lambda s: scattered(s, 0.03, 4), "No SIL"),
    "scattered low-grade pixels": (lambda s: scattered(s, 0.08, 0, tissue=LSIL), "No SIL"),
    "dark film on the surface": (dark_film, "No SIL"),
    "detached normal": (lambda s: detached(s, 0, NORMAL), "No SIL"),
    "low grade": (lambda s: s.layers(0), "LSIL"),
    "detached low grade": (lambda s: detached(s, 0, LSIL), "LSIL"),
    "short basal patch": (lambda s: focus(replace(s, thickness=300), 80, 0.2), "LSIL"),
    "rete pegs": (rete_pegs, "LSIL"),
    "cuffed papillae, cut along": (lambda s: papillae(s, 0.1, across=False), "LSIL"),
    "cuffed papillae, cut across": (lambda s: papillae(s, 0.1, across=True), "LSIL"),
    "benign, cut tangentially": (lambda s: tangential(s, LSIL), "LSIL"),
    "HSIL, cut tangentially": (lambda s: tangential(s, HSIL), "Review"),
    "blister over a basal band": (lambda s: blistered(s, 0.24), "LSIL"),
    "blister over HSIL": (lambda s: blistered(s, 0.44), "HSIL"),
    "overhanging flap": (flap, "LSIL|Review"),
    "papillae in HSIL, cut along": (lambda s: papillae(s, 0.9, across=False), "HSIL"),
    "papillae in HSIL, cut across": (lambda s: papillae(s, 0.9, across=True), "HSIL"),
    "crowded papillae in HSIL": (lambda s: papillae(s, 0.8, across=False, spacing=100), FLAGGED),
    "small focus": (focus, "HSIL"),
    "small low focus": (lambda s: focus(s, 125, 0.45), "HSIL"),
    "focus at a cut end": (lambda s: focus(s, at=HALF_LENGTH - 75), "HSIL"),
    "narrow focus": (lambda s: focus(s, 60), "Review"),
    "narrow low focus": (lambda s: focus(s, 75, 0.55), "Review"),
    "patchy": (lambda s: scattered(s, 0.35, 7, LSIL), FLAGGED),
    "confetti": (lambda s: scattered(s, 0.3, 0), FLAGGED),
    "inflamed focus": (lambda s: inflamed(s, IMMUNE), FLAGGED),
    "inflamed focus, three classes": (
        lambda s: inflamed(s, STROMA),
        FLAGGED,
    ),
    "detached high grade": (lambda s: detached(s, 0.85, LSIL), "Review"),
    "fragment": (fragment, "Review"),
    "gland": (gland, "Review"),
    "gland with a neck": (lambda s: gland(s, neck=100), "Review"),
    "buried": (buried, FLAGGED),
    "torn": (lambda s: torn(s, min(25, 0.2 * s.thickness)), "Review"),
    "torn higher up": (lambda s: torn(s, min(55, 0.28 * s.thickness)), "Review"),
    "endocervix": (endocervix, "Insufficient"),
}
