"""Importing this says what to install if the `cytology` extra is missing."""

from cervipath.networks.extras import require_extra

require_extra("cytology", "Training a cell detector")
