import os
from pathlib import Path

import pytest
from hypothesis import settings

from browser_support import chromium
from qupath_support import installed_qupath

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("CERVIPATH_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real test data is absent; set CERVIPATH_TEST_DATA to its folder")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["CERVIPATH_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def qupath(tmp_path_factory):
    return installed_qupath(tmp_path_factory.mktemp("qupath"))


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """The test fails if a script does, or if the page's own policy blocks anything."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    yield page
    page.close()
    assert faults == []
