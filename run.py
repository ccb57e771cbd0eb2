"""Runs the demo or the tests, or builds the extension, in a private environment: .venv.

python3 run.py demo [OPTIONS]
python3 run.py jar [QUPATH FOLDER]
python3 run.py test [PYTEST OPTIONS]
"""

import hashlib
import os
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Isolated, so that the user's own packages and PYTHONPATH cannot get in.
RUN = [PYTHON, "-I", "-m"]
# The tests' oracle, cv2.ml, is in a wheel that would overwrite the product's own OpenCV.
ORACLE = ENVIRONMENT / "opencv-contrib"


def install(*arguments: str) -> None:
    """Once for each version of pyproject.toml."""
    wanted = (ROOT / "pyproject.toml").read_bytes() + repr(arguments).encode()
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if not stamp.exists():
        print(f"Installing into {ENVIRONMENT}. This takes a minute or two.", flush=True)
        if subprocess.call(
            [*RUN, "pip", "install", "--quiet", "--only-binary", ":all:", *arguments], cwd=ROOT
        ):
            sys.exit(
                "The install failed; pip says why above. Check the network, and that docs/systems.md lists "
                "this system and Python. Then run this again."
            )
        stamp.touch()


def main(task: str = "", *options: str) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Cervipath needs Python 3.11 or later.")
    if sys.maxsize < 2**32:
        sys.exit("This Python is 32-bit. Cervipath needs a 64-bit one.")
    if platform.machine() == "x86_64" and "ARM64" in platform.version():
        sys.exit("This Python is for Intel Macs, and runs under Rosetta. Install one for Apple silicon.")
    if task not in ("demo", "jar", "test"):
        sys.exit(__doc__)
    if not any(PYTHON.parent.glob("pip*")):
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
    if task == "demo":
        install("--editable", ".")
        return subprocess.call([*RUN, "cervipath", "demo", *options])
    if task == "jar":
        install("build", "platformdirs", "py-rattler")
        return subprocess.call([PYTHON, "-I", ROOT / "tools/build_jar.py", *options])
    install("--editable", ".[dev]")
    install("--no-deps", "--upgrade", "--target", str(ORACLE), "opencv-contrib-python-headless")
    variables = os.environ | {"CERVIPATH_TEST_OPENCV": str(ORACLE)}
    return subprocess.call([*RUN, "pytest", *options], cwd=ROOT, env=variables)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
