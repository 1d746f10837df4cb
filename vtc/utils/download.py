"""Downloads that are pinned by a checksum or a revision."""

import os
from pathlib import Path

from vtc.errors import Incomplete


def hub_url(data_set: str, revision: str, name: str) -> str:
    """Returns the address of a data set's file on the Hugging Face hub, or at $HF_ENDPOINT."""
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    return f"{hub}/datasets/{data_set}/resolve/{revision}/{name}"


def download(url: str, sha256: str | None, folder: Path, name: str | None = None) -> Path:
    """Returns the file in `folder`.

    One that is already there is not used if its checksum is wrong.
    """
    import pooch

    try:
        return Path(pooch.retrieve(url, sha256 and f"sha256:{sha256}", name, folder))
    except (OSError, ValueError) as error:
        raise Incomplete(
            f"vtc could not download {url}: {error}\nIf you have the file, pass it as source=PATH."
        ) from error
