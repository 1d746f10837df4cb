"""Starts a container's command as the owner of output/, if the image matches the checkout."""

import os
import sys
from pathlib import Path

IMAGE = Path("/app")
CHECKOUT = Path("/checkout")
OUTPUT = Path("/work/output")
DOCKER_SOCKET = Path("/var/run/docker.sock")  # only the repair service has it


def become_owner_of(folder: Path) -> None:
    if os.geteuid() != 0 or not folder.exists():
        return
    owner = folder.stat()
    os.setgroups([DOCKER_SOCKET.stat().st_gid] if DOCKER_SOCKET.exists() else [])
    os.setgid(owner.st_gid)
    os.setuid(owner.st_uid)


def files_in(root: Path, name: str) -> set[Path]:
    """Those that .dockerignore lets into an image."""
    paths = (path.relative_to(root) for path in [root / name, *(root / name).rglob("*")])
    return {
        path
        for path in paths
        if (root / path).is_file()
        and not any(part.startswith(".") or part == "__pycache__" for part in path.parts)
    }


def first_difference() -> Path | None:
    # Without a mounted checkout, as under a plain `docker run`, there is nothing to be behind.
    for mounted in sorted(CHECKOUT.glob("*")):
        built, current = files_in(IMAGE, mounted.name), files_in(CHECKOUT, mounted.name)
        for path in sorted(built | current):
            in_both = path in built and path in current
            if not in_both or (IMAGE / path).read_bytes() != (CHECKOUT / path).read_bytes():
                return path
    return None


def main() -> None:
    become_owner_of(OUTPUT)
    if path := first_difference():
        sys.exit(
            f"vtc: this image was built from other files than the checkout has ({str(path)!r}). "
            "Run the command once as `docker compose run --build ...`."
        )
    os.execvp(sys.argv[1], sys.argv[1:])


if __name__ == "__main__":
    main()
