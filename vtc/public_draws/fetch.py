"""Makes a release from a public set of draws."""

import tempfile
from pathlib import Path

from vtc.errors import InputError
from vtc.executor import Executor
from vtc.public_draws import cruxeval, game24
from vtc.public_draws.files import pinned_files
from vtc.readers.inputs import own_file
from vtc.readers.source import Source, in_batches
from vtc.records.manifest import Manifest
from vtc.release.freeze import freeze
from vtc.scoring.files import score_file
from vtc.settings.options import ReleaseOptions
from vtc.utils.atomic import check_is_new

# Each module has a REVISION, a DESCRIPTION, NEEDS_SCORING and a function that yields its `draws`.
SETS = {"cruxeval": cruxeval, "game24": game24}


def fetch_release(name: str, out: Path, source: Path | None) -> Manifest:
    """Writes a public set's release to `out`. Its files are in `source`, or are downloaded."""
    if (public := SETS.get(name := name.lower())) is None:
        raise InputError(f"There is no public set {name!r}. There are {' and '.join(SETS)}.")
    check_is_new(out)
    rows = ((name, draw) for draw in public.draws(pinned_files(name, public.REVISION, source)))
    draws = Source(name=name, batches=in_batches(rows), is_own=True)
    with tempfile.TemporaryDirectory() as scratch:
        if public.NEEDS_SCORING:
            score_file(draws, scored := Path(scratch, "scored.jsonl"), {}, Executor())
            draws = own_file(scored)
        options = ReleaseOptions(name=name, description=public.DESCRIPTION, methods=["*"])
        return freeze(draws, out, options)[0]
