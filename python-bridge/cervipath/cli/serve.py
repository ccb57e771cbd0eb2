"""The command that runs the bridge."""

import json
import tempfile
from pathlib import Path
from typing import Annotated

import typer


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    managed: Annotated[
        bool,
        typer.Option(
            "--managed",
            help="Print the port and token as JSON, and exit when standard input closes.",
        ),
    ] = False,
) -> None:
    """Run the bridge for QuPath, on this computer only. The extension starts its own."""
    from cervipath.service.server import Bridge

    bridge = Bridge(port)
    if managed:
        bridge.exit_when_input_closes()
        print(json.dumps({"port": bridge.port, "token": bridge.token}), flush=True)
        bridge.run()
        return
    # A terminal's output may be logged, so the token goes into a folder that only this user can open.
    with tempfile.TemporaryDirectory(prefix="cervipath-") as folder:
        token_file = Path(folder, "token")
        token_file.write_text(bridge.token)
        print(f"Documentation: http://127.0.0.1:{bridge.port}/docs\nToken file: {token_file}", flush=True)
        bridge.run()
