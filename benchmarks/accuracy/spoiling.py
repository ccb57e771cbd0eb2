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


def _moved(degrees: float, length_um: float = 20) -> Callable[[Rgb], Rgb]:
    steps = np.linspace(-0.5, 0.5, 200) * length_um / 1.172
    reach, angle = int(steps[-1]) + 1, np.radians(degrees)
    path = np.zeros((2 * reach + 1,) * 2)
    np.add.at(path, tuple(np.rint(reach + np.outer([np.sin(angle), np.cos(angle)], steps)).astype(int)), 1)
    return lambda rgb: _bytes(cv2.filter2D(rgb, -1, path / path.sum()))


def _compressed(quality: int) -> Callable[[Rgb], Rgb]:
    def compress(rgb: Rgb) -> Rgb:
        _, file = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
        return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB), np.uint8)

    return compress


def _weak_immunostain(rgb: Rgb) -> Rgb:
    haematoxylin_and_eosin = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]])
    amounts = (-np.log(rgb.clip(1) / 245) @ np.linalg.pinv(haematoxylin_and_eosin)).clip(0)
    counterstain = 0.5 * amounts[..., :1] * (0.70, 0.62, 0.33)
    return _bytes(245 * np.exp(-counterstain - 0.24 * amounts.sum(2, keepdims=True) * (0.27, 0.57, 0.78)))


def _grey_with_mark(rgb: Rgb) -> Rgb:
    grey = _on_glass(np.repeat(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., None], 3, axis=2))
    grey[20:28, 20:120] = 255, 0, 0
    return grey


SPOILINGS: dict[str, Callable[[Rgb], Rgb]] = {
    "Defocus of 1.5 µm": _blurred(1.5),
    "Defocus of 2.5 µm": _blurred(2.5),
    "Defocus of 6 µm, with noise": _blurred(6, 2),
    "Defocus of 15 µm, with noise": _blurred(15, 2),
    "Motion of 20 µm, across": _moved(0),
    "Motion of 20 µm, down": _moved(90),
    "Motion of 20 µm, diagonal": _moved(45),
    "JPEG of quality 45": _compressed(45),
    "JPEG of quality 30": _compressed(30),
    "Cool light": lambda rgb: _bytes(rgb * np.array([0.82, 0.92, 1])),
    "Cool light, with glass in view": lambda rgb: _bytes(_on_glass(rgb) * np.array([0.82, 0.92, 1])),
    "Warm light, with glass in view": lambda rgb: _bytes(_on_glass(rgb) * np.array([1, 0.92, 0.82])),
    "Pink glass": lambda rgb: _bytes(_on_glass(rgb) * np.array([1, 0.95, 0.99])),
    "Red and blue swapped": lambda rgb: rgb[..., ::-1].copy(),
    "Weak immunostain": _weak_immunostain,
    "Greyscale with a red mark": _grey_with_mark,
    "Dimmed to 70 %": lambda rgb: _bytes(0.7 * rgb),
    "Dimmed to 30 %": lambda rgb: _bytes(0.3 * rgb),
    "Shadow of 60 %, on bright glass": lambda rgb: _on_glass(_bytes(0.6 * rgb)),
    "Faded to 50 %": lambda rgb: _bytes(255 - 0.5 * (255 - rgb)),
    "Faded to 15 %": lambda rgb: _bytes(255 - 0.15 * (255 - rgb)),
    "A ghost, on glass": lambda rgb: _on_glass(_bytes(_GLASS * (rgb / _GLASS) ** 0.06)),
    "Under black ink": lambda rgb: _on_glass(_bytes(0.2 * rgb)),
    "Under green ink": lambda rgb: _on_glass(_bytes(rgb * np.array([0.25, 0.75, 0.45]))),
    "Under blue ink": lambda rgb: _on_glass(_bytes(rgb * np.array([0.3, 0.45, 0.9]))),
    "Under red ink": lambda rgb: _on_glass(_bytes(rgb * np.array([0.9, 0.3, 0.35]))),
    "Folded": lambda rgb: _bytes(rgb / 255 * rgb[::-1]),
    "A border of glass": _on_glass,
    "A border of unscanned black": lambda rgb: _on_glass(rgb, 0),
}
