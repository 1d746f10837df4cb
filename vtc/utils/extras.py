"""Names the optional dependency that a job lacks."""

from importlib.util import find_spec

from vtc.errors import Unavailable


def require(module: str, extra: str) -> None:
    if not all(map(find_spec, dict.fromkeys([module.partition(".")[0], module]))):
        raise Unavailable(
            f"this needs the '{extra}' extra ({module} is not installed): "
            f"run `pip install '.[{extra}]'` in vtc's folder"
        )
