import http.client
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import cervipath
from cervipath.service.schemas import PROTOCOL


def test_handshake(bridge):
    assert (
        bridge.http.get("/version").json().items()
        >= {"version": cervipath.__version__, "protocol": PROTOCOL}.items()
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer µ".encode()}, 401),
        ({"Host": "rebound.example"}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_strangers_are_refused(bridge, headers, status):
    assert bridge.http.get("/version", headers=headers).status_code == status


def test_the_documentation_needs_no_token(bridge):
    document = bridge.http.get("/openapi.json", headers={"Authorization": ""}).json()
    assert {"/jobs/classify", "/jobs/grade", "/jobs/train"} <= set(document["paths"])
    assert document["components"]["securitySchemes"]["HTTPBearer"]["scheme"] == "bearer"


@pytest.mark.parametrize(
    ("header", "status"), [({"Content-Length": "300000000"}, 413), ({"Transfer-Encoding": "chunked"}, 411)]
)
def test_an_unbounded_body_is_refused_before_it_is_sent(bridge, header, status):
    connection = http.client.HTTPConnection("127.0.0.1", bridge.http.base_url.port, timeout=60)
    connection.request(
        "POST", "/jobs/train", headers={"Authorization": bridge.http.headers["Authorization"]} | header
    )
    assert connection.getresponse().status == status
    connection.close()


def test_exits_with_its_parent_and_logs_no_token(launch, bridge):
    process, greeting = launch()
    assert greeting["token"] not in bridge.http.headers["Authorization"]
    headers = {"Authorization": f"Bearer {greeting['token']}"}
    url = f"http://127.0.0.1:{greeting['port']}/version"
    assert httpx.get(url, headers=headers, trust_env=False, timeout=60).is_success
    output, log = process.communicate(timeout=60)
    assert process.returncode == 0
    assert greeting["token"] not in output + log


def test_by_hand_the_token_is_in_a_private_file():
    with subprocess.Popen(
        [sys.executable, "-m", "cervipath", "serve"], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            docs, token_file = (process.stdout.readline().split(": ", 1)[1].strip() for _ in range(2))
            headers = {"Authorization": f"Bearer {Path(token_file).read_text()}"}
            url = docs.replace("/docs", "/version")
            assert httpx.get(url, headers=headers, trust_env=False, timeout=60).is_success
            assert sys.platform == "win32" or Path(token_file).parent.stat().st_mode & 0o077 == 0
        finally:
            process.terminate()
