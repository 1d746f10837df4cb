import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the third-party data in ../shared")
    return SHARED


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    """No test sees or changes the user's own editions."""
    monkeypatch.setenv("VTC_DATA", str(tmp_path / "vtc-data"))
    return tmp_path / "vtc-data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("VTC_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which VTC_NO_SKIPS forbids: {report.longrepr[2]}"
    return report
