import os
from pathlib import Path

import pytest
from hypothesis import settings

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
