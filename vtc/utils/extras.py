"""Names the optional dependency that a job lacks."""

from importlib.util import find_spec

from vtc.errors import Unavailable


def require(module: str, extra: str) -> None:
    """Raises `Unavailable` if a module is not installed, and names the extra that has it."""
    if not all(map(find_spec, dict.fromkeys([module.partition(".")[0], module]))):
        raise Unavailable(
            f"This needs the '{extra}' extra, since {module} is not installed. Run `pip install "
            f"'.[{extra}]'` in vtc's folder."
        )
