"""Importing this says what to install if the `train` extra is missing."""

from cervipath.networks.extras import require_extra

require_extra("train", "Training a patch model")
