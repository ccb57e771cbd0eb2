"""Running paquo in a process of its own.

A JVM cannot be stopped, takes over Ctrl-C and logs to the terminal, so none starts in the caller's process.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cervipath.support.errors import CervipathError


class NoQuPathError(CervipathError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"Reading a project's annotations needs QuPath 0.6 or later, and {cause}. "
            "Install it, or set PAQUO_QUPATH_DIR to its folder."
        )


def ask_qupath(data_files: Sequence[Path] = (), *, marks: bool = False) -> dict[str, Any]:
    """QuPath's `folder` and `version`, and under `files` each data file's annotations or marks."""
    with tempfile.TemporaryDirectory() as scratch:
        answer_file = Path(scratch, "answer.json")
        # A signal can crash the JVM, whose report would land in the working folder, perhaps the project's.
        options = f'{os.environ.get("JAVA_TOOL_OPTIONS", "")} "-XX:ErrorFile={Path(scratch, "crash.log")}"'
        done = subprocess.run(
            [
                sys.executable,
                "-P",
                Path(__file__).with_name("paquo_reader.py"),
                answer_file,
                *["marks"] * marks,
            ],
            input=json.dumps([str(file.absolute()) for file in data_files]).encode(),
            capture_output=True,
            env=os.environ | {"JAVA_TOOL_OPTIONS": options},
        )
        if not answer_file.exists():
            log = (done.stdout + done.stderr).decode(errors="replace").strip().splitlines()
            raise NoQuPathError(f"it did not start ({log[-1] if log else f'exit code {done.returncode}'})")
        answer = json.loads(answer_file.read_bytes())
    if "error" in answer:
        raise NoQuPathError(answer["error"])
    return answer
