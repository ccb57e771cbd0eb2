"""The `cervipath` metadata of an ONNX file, which states what the network is and how to use it."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from cervipath.networks.runtime import INPUT, NOTES_KEY, Network
from cervipath.support.errors import CervipathError

Notes = TypeVar("Notes", bound=BaseModel)


def with_notes(content: bytes, notes: Any, **others: str) -> bytes:
    """The file with these notes, and any other metadata that is given or that it had."""
    import onnx

    model = onnx.load_from_string(content)
    earlier = {each.key: each.value for each in model.metadata_props}
    onnx.helper.set_model_props(model, earlier | others | {NOTES_KEY: json.dumps(notes, allow_nan=False)})
    return model.SerializeToString()


def read_notes(network: Network, kind: type[Notes], outputs: list[str], maker: str) -> Notes:
    """Refuses a network that is not of this kind. `maker` is the command that makes one."""
    try:
        notes = kind.model_validate(network.notes)
    except ValidationError:
        notes = None
    if notes is None or list(network.inputs) != [INPUT] or network.outputs != outputs:
        raise wrong_kind(network, kind.model_fields["kind"].default, maker)
    return notes


def wrong_kind(network: Network, noun: str, maker: str) -> CervipathError:
    return CervipathError(
        f"{network.name} is not a {noun} that this version of Cervipath reads. "
        f"Make one with `cervipath {maker}`."
    )
