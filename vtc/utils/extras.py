"""Names the optional dependency that a job lacks."""

from importlib.util import find_spec

from vtc.errors import Unavailable


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise Unavailable(
            f"this needs the '{extra}' extra ({module} is not installed): "
            f"run `pip install '.[{extra}]'` in vtc's folder"
        )
