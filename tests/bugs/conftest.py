import shutil

import pytest

from vtc.tasks.bugs.judge import Judge


@pytest.fixture(scope="session")
def cache(cpp, tmp_path_factory):
    """A cache folder with the launcher built. A failed self-test is a failure, not a skip."""
    folder = tmp_path_factory.mktemp("judge")
    Judge(folder).close()
    return folder


@pytest.fixture(scope="session")
def judge(cache):
    with Judge(cache) as shared_judge:
        yield shared_judge


@pytest.fixture
def own_cache(cache, tmp_path):
    """A cache that a test may damage. It borrows the tools, which take seconds to build."""
    folder = tmp_path / "cache"
    left_out = shutil.ignore_patterns("header-*", "scratch-*")
    shutil.copytree(cache / "tools", folder / "tools", ignore=left_out)
    return folder


@pytest.fixture
def shared_binaries(cache, data_dir):
    """Lets the commands use the shared cache, so that each program is compiled once."""
    (data_dir / "tasks/bugs").mkdir(parents=True)
    (data_dir / "tasks/bugs/judge").symlink_to(cache)
