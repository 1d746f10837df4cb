"""Deterministic text search, which two tasks share."""

from importlib.metadata import version

from vtc.errors import Unavailable
from vtc.extras import require

_VERSIONS = {"bm25s": "0.3.9", "PyStemmer": "3.1.0"}


def search_toolchain(extra: str) -> dict[str, str]:
    for module in ("bm25s", "Stemmer"):
        require(module, extra)
    for package, wanted in _VERSIONS.items():
        if version(package) != wanted:
            raise Unavailable(
                f"searches repeat only under {package} {wanted}, and this is {version(package)}: "
                f"run `pip install '.[{extra}]'` in vtc's folder"
            )
    return dict(_VERSIONS)
