"""The ways in which a sound field is spoilt, as scanners and labs spoil them."""

from collections.abc import Callable

import cv2
import numpy as np

from cervipath.slides.slide import Rgb

_GLASS = 242


def _bytes(values: np.ndarray) -> Rgb:
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def _on_glass(rgb: Rgb, level: int = _GLASS) -> Rgb:
    return np.pad(rgb, [(300, 300), (300, 300), (0, 0)], constant_values=level)


def _blurred(sigma_um: float, noise: float = 0) -> Callable[[Rgb], Rgb]:
    def blur(rgb: Rgb) -> Rgb:
        grain = np.random.default_rng(0).normal(0, noise, rgb.shape)
        return _bytes(cv2.GaussianBlur(rgb, (0, 0), sigma_um / 1.172) + grain)

    return blur


def _grey_with_mark(rgb: Rgb) -> Rgb:
    grey = _on_glass(np.repeat(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., None], 3, axis=2))
    grey[20:28, 20:120] = 255, 0, 0
    return grey


SPOILINGS: dict[str, Callable[[Rgb], Rgb]] = {
    "Defocus of 1.5 µm": _blurred(1.5),
    "Defocus of 2.5 µm": _blurred(2.5),
    "Defocus of 6 µm, with noise": _blurred(6, 2),
    "Defocus of 15 µm, with noise": _blurred(15, 2),
    "Greyscale with a red mark": _grey_with_mark,
    "Dimmed to 70 %": lambda rgb: _bytes(0.7 * rgb),
    "Dimmed to 30 %": lambda rgb: _bytes(0.3 * rgb),
    "Shadow of 60 %, on bright glass": lambda rgb: _on_glass(_bytes(0.6 * rgb)),
    "Faded to 50 %": lambda rgb: _bytes(255 - 0.5 * (255 - rgb)),
    "Faded to 15 %": lambda rgb: _bytes(255 - 0.15 * (255 - rgb)),
    "Under black ink": lambda rgb: _on_glass(_bytes(0.2 * rgb)),
    "Under green ink": lambda rgb: _on_glass(_bytes(rgb * np.array([0.25, 0.75, 0.45]))),
    "Under blue ink": lambda rgb: _on_glass(_bytes(rgb * np.array([0.3, 0.45, 0.9]))),
    "Folded": lambda rgb: _bytes(rgb / 255 * rgb[::-1]),
    "A border of glass": _on_glass,
    "A border of unscanned black": lambda rgb: _on_glass(rgb, 0),
}
