"""Builds an edition: from PatchEval's list, or from recipes whose images pass a self-test."""

import tomllib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vtc.errors import InputError, Unavailable
from vtc.tasks.interface import Instance, Prepared, PrepareRequest
from vtc.tasks.repair import patcheval
from vtc.tasks.repair.target import Target
from vtc.utils.fingerprint import fingerprint
from vtc.utils.text_files import read_text
from vtc.utils.validation import add_once, validate

RECIPES = Path(__file__).parent / "recipes"


def prepare(
    request: PrepareRequest, workspace: Path, self_test: Callable[[Instance], object]
) -> Prepared:
    """Builds an edition.

    `self_test` returns how an instance fails, or None.
    """
    targets, provenance = _load(request, workspace)
    instances: dict[str, Instance] = {}
    failures = {}
    for target in targets:
        name, instance = target.cve, target.instance()
        add_once(instances, name, instance, str(request.source), "instance")
        # A pulled image is tested when it is first used, since all of them need not fit the disk.
        if target.recipe and request.wants(name) and (failure := self_test(instance)):
            failures[name] = f"{name} does not qualify: {failure}"
    if failures and failures.keys() >= set(request.instances or ()):
        raise Unavailable("\n".join([*failures.values(), "Name the others with instances=[...]."]))
    kept = [instance for name, instance in instances.items() if name not in failures]
    languages = Counter(instance.facts["language"] for instance in kept).most_common()
    note = f"{len(kept)} instances: {', '.join(f'{n} {name}' for name, n in languages)}"
    return Prepared(kept, provenance, [*failures.values(), note])


def _load(request: PrepareRequest, workspace: Path) -> tuple[list[Target], dict[str, Any]]:
    edition, source = request.edition, request.source
    if edition in ("open", "sample"):
        if source:
            raise InputError(
                f"The {edition} edition has its own recipes. For yours, choose another "
                "edition=NAME."
            )
        origin = "model-written" if edition == "sample" else "source distributions"
        return _read_recipes(RECIPES / edition), {"source": origin}
    if edition != "paper" and source and (source.is_dir() or source.suffix.lower() == ".toml"):
        return _read_recipes(source), {"source": "user"}
    targets = patcheval.read_targets(source, workspace)
    content = fingerprint(sorted(target.instance().fingerprint for target in targets))
    if content == patcheval.CONTENT_FINGERPRINT:
        return targets, {"source": f"bytedance/PatchEval at {patcheval.COMMIT}"}
    if edition == "paper":
        raise InputError(
            f"{source} is not PatchEval-Verified. For other instances, add edition=NAME."
        )
    return targets, {"source": "user"}


def _read_recipes(source: Path) -> list[Target]:
    files = [path for path in sorted(source.glob("*")) if path.suffix.lower() == ".toml"]
    if source.is_dir() and not files:
        raise InputError(f"{source}: The folder holds no recipe (*.toml).")
    return [_read_recipe(path) for path in files or [source]]


def _read_recipe(path: Path) -> Target:
    try:
        fields = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: This is not a readable TOML file: {error}") from error
    return validate(Target, {"cve": path.stem} | fields, str(path))
