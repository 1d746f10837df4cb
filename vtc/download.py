"""Downloads that are pinned by a checksum."""

from pathlib import Path

from vtc.errors import Incomplete


def download(url: str, sha256: str, folder: Path) -> Path:
    """The file in `folder`. One that is already there is used only if its checksum is right."""
    import pooch

    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", path=folder))
    except (OSError, ValueError) as error:
        raise Incomplete(
            f"could not download {url}: {error}\nIf you have the file, pass it as source=PATH."
        ) from error
