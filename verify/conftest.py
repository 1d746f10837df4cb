import pytest

from vtc import api
from vtc.errors import VtcError


def pytest_addoption(parser):
    parser.addoption(
        "--setting", action="append", default=[], help="a setting of `vtc verify`: release=DIR"
    )


@pytest.fixture(scope="session")
def checks(request):
    settings = request.config.getoption("--setting", [])
    try:
        return api.verify(*settings, rescore=True, paper=True).rows
    except VtcError as error:
        pytest.exit(f"vtc: {error}", error.exit_code)


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed"):
        for name, text in report.user_properties:
            if name == "checked":
                terminalreporter.write_line(text)
