"""Runs the demo or the tests in a private environment, .venv, which it makes on first use.

python3 run.py demo [OPTIONS]
python3 run.py test [PYTEST OPTIONS]
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# The tests' oracle, cv2.ml, is in a wheel that would overwrite the product's own OpenCV.
ORACLE = ENVIRONMENT / "opencv-contrib"


def install(*arguments: str) -> None:
    """Once for each version of pyproject.toml."""
    wanted = (ROOT / "pyproject.toml").read_bytes() + repr(arguments).encode()
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if not stamp.exists():
        print(f"Installing into {ENVIRONMENT}. This takes a minute or two.", flush=True)
        if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", *arguments], cwd=ROOT):
            sys.exit("The install failed; pip says why above. Check the network, then run this again.")
        stamp.touch()


def main(task: str = "", *options: str) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Cervipath needs Python 3.11 or later.")
    if task not in ("demo", "test"):
        sys.exit(__doc__)
    if not any(PYTHON.parent.glob("pip*")):
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
    if task == "demo":
        install("--editable", ".")
        return subprocess.call([PYTHON, "-m", "cervipath", "demo", *options])
    install("--editable", ".[dev]")
    install("--no-deps", "--upgrade", "--target", str(ORACLE), "opencv-contrib-python-headless")
    variables = os.environ | {"CERVIPATH_TEST_OPENCV": str(ORACLE)}
    return subprocess.call([PYTHON, "-m", "pytest", *options], cwd=ROOT, env=variables)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
