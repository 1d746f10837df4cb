"""Makes the report's addresses. Each names what it points to, so it outlasts a rebuild."""

from urllib.parse import urlencode

from vtc.records.draws import Configuration


def run_id(configuration: Configuration) -> str:
    """Returns the part of an address that names a configuration."""
    task, edition, arm, model, thinking, temperature, labels = configuration
    named = {"task": task, "edition": edition, "model": model, "temperature": temperature}
    named |= {"thinking": "true" if thinking else None, "arm": None if arm == "main" else arm}
    named |= {f"label.{name}": str(value) for name, value in labels}
    return _encoded({name: value for name, value in named.items() if value is not None})


def run_link(configuration: Configuration, measure: str) -> str:
    """Returns the address of the view that shows one measure of a run on each instance."""
    return f"#{run_id(configuration)}&{_encoded({'measure': measure})}"


def section_id(task: str, edition: str | None = None, arm: str = "main") -> str:
    """Returns the id of a section. The edition is needed only if a task has several."""
    return _encoded({"section": "/".join(filter(None, [task, edition, arm * (arm != "main")]))})


def _encoded(fields: dict[str, object]) -> str:
    return urlencode(fields, safe="/@", errors="backslashreplace")
