"""Between a torch network and the ONNX file, which keeps the trainable weights for `--start`."""

import base64
import copy

import numpy as np
import safetensors.torch
import torch

from cervipath.networks.export import check_export, to_onnx
from cervipath.networks.notes import with_notes
from cervipath.networks.runtime import INPUT, Network
from cervipath.slides.slide import Rgb
from cervipath.support.errors import CervipathError
from cervipath.tissue_maps.notes import Notes
from cervipath.tissue_network.architecture import Probabilities, Segmenter
from cervipath.tissue_network.model import OUTPUT, Header, TissueNetwork

_WEIGHTS_KEY = "cervipath.weights"
_LARGEST_DIFFERENCE = 2
"""Of 255."""


def exported(network: Segmenter, header: Header, notes: Notes, picture: Rgb) -> TissueNetwork:
    """Traced at one size, and compared with torch on the picture, which has another."""
    runnable = Probabilities(copy.deepcopy(network).cpu(), header.tissues).eval()
    free = {INPUT: {1: "height", 2: "width"}, OUTPUT: {2: "rows", 3: "columns"}}
    content = to_onnx(runnable, np.zeros((1, 64, 96, 3), np.uint8), INPUT, [OUTPUT], free)
    with torch.no_grad():
        expected = runnable(torch.from_numpy(picture[None].copy())).numpy().astype(int)
    check_export(
        Network(content, "The export", allow_gpu=False)(picture[None])[0], expected, _LARGEST_DIFFERENCE
    )
    weights = safetensors.torch.save(
        {name: each.cpu().contiguous() for name, each in network.state_dict().items()}
    )
    stored = {_WEIGHTS_KEY: base64.b64encode(weights).decode()}
    return TissueNetwork(
        Network(with_notes(content, {**notes, **header.model_dump(mode="json")}, **stored), "unsaved network")
    )


def trainable(model: TissueNetwork) -> Segmenter:
    try:
        network = Segmenter(model.header.backbone, pretrained=False)
        network.load_state_dict(
            safetensors.torch.load(base64.b64decode(model.network.metadata[_WEIGHTS_KEY]))
        )
    except (KeyError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
        raise CervipathError(
            f"{model.name} has lost its trainable weights. Start from the file that `cervipath train` wrote."
        ) from error
    return network
