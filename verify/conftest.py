import pytest

from vtc import api
from vtc.errors import VtcError

NOTES = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption(
        "--setting", action="append", default=[], help="a setting of `vtc verify`: release=DIR"
    )


@pytest.fixture(scope="session")
def checks(request):
    settings = request.config.getoption("--setting", [])
    try:
        table = api.verify(*settings, rescore=True, paper=True)
    except VtcError as error:
        pytest.exit(f"vtc: {error}", error.exit_code)
    request.config.stash[NOTES] = table.notes
    return table.rows


def pytest_unconfigure(config):
    # This comes after pytest's own summary, so the last line says how many draws were rescored.
    for line in config.stash.get(NOTES, []):
        print(line)


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed"):
        for name, text in report.user_properties:
            if name == "checked":
                terminalreporter.write_line(text)
