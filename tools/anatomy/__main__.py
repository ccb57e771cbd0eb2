"""Make the built-in anatomy model from the Patoloji Atlası slides, and nothing else.

python tools/anatomy FIELDS CLONES --out models/anatomy/anatomy.onnx

FIELDS holds slides.csv and the painted fields. CLONES holds a git directory at OWNER+NAME/repo for each
slide of labels.json. It needs the train extra. models/anatomy/MODEL_CARD.md gives the method.
"""

import argparse
from pathlib import Path

import safetensors.torch
from architecture import Segmenter
from export import exported
from fields import read_fields
from training import train

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fields", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--leave-out", nargs="+", default=[], metavar="SLIDE", help="for measuring it")
    parser.add_argument("--weights", type=Path, help="keeps the trained weights; if it exists, only export")
    options = parser.parse_args()
    painted, sampled = (
        [each for each in fields if each.slide not in options.leave_out]
        for fields in read_fields(options.fields, options.clones)
    )
    if options.weights and options.weights.exists():
        network = Segmenter(pretrained=False).eval()
        network.load_state_dict(safetensors.torch.load_file(options.weights))
    else:
        network = train(painted, sampled, options.steps, options.seed)
    if options.weights:
        weights = {name: each.contiguous() for name, each in network.state_dict().items()}
        safetensors.torch.save_file(weights, options.weights)
    exported(network, painted, sampled).save(options.out)
