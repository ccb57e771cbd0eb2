import json
import subprocess
import sys

import httpx
import pytest

from bridge_support import Client, annotated
from cervipath.domain.assessment import Grade
from cervipath.phantom.biopsy import make_biopsy


@pytest.fixture(scope="session")
def launch():
    """Starts real bridges. Gives the process and its greeting."""
    processes = []

    def start():
        command = [sys.executable, "-m", "cervipath", "serve", "--managed"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen(command, text=True, **pipes))
        return processes[-1], json.loads(processes[-1].stdout.readline())

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def bridge(launch):
    _, greeting = launch()
    with httpx.Client(
        base_url=f"http://127.0.0.1:{greeting['port']}",
        headers={"Authorization": f"Bearer {greeting['token']}"},
        trust_env=False,
        timeout=300,
    ) as http:
        yield Client(http)


@pytest.fixture(scope="session")
def biopsy(tmp_path_factory):
    path = tmp_path_factory.mktemp("biopsy") / "biopsy.tif"
    make_biopsy(Grade.HSIL, 3, length_um=1200).save(path, 1.0, annotated=True)
    return path


@pytest.fixture(scope="session")
def classifier_file(bridge, biopsy):
    path = biopsy.with_name("classifier.json")
    path.write_bytes(bridge.run("train", {"images": [annotated(biopsy)]}, biopsy))
    return path


@pytest.fixture
def classifier(bridge, classifier_file):
    return bridge.upload(classifier_file.read_bytes())["sha256"]
