"""Starts vLLM with the `serve` flags of a file in conf/model. It runs in vLLM's own image.

serve_vllm.py FOLDER MODEL [vllm serve's flags, which win]
"""

import os
import sys
from pathlib import Path

import yaml

FOR_EVERY_MODEL = {
    "enable-auto-tool-choice": True,
    # Otherwise the checkpoint's generation_config.json adds sampling values, and can cap replies.
    "generation-config": "vllm",
    # Inside the container. Compose publishes the port on the host's loopback address only.
    "host": "0.0.0.0",
    "port": 8000,
}


def main(folder: str, name: str = "", *extra: str) -> None:
    files = sorted(Path(folder).glob("*.yaml"))
    models = {path.stem: yaml.safe_load(path.read_text()).get("serve") for path in files}
    if not (flags := models.get(name.lower())):
        known = ", ".join(name for name, flags in models.items() if flags)
        sys.exit(f"vtc: set VTC_MODEL to one of {known}")
    command = ["vllm", "serve", flags.pop("model")]
    for flag, value in (FOR_EVERY_MODEL | flags).items():
        command += [f"--{flag}"] if value is True else [f"--{flag}", str(value)]
    os.execvp("vllm", [*command, *extra])


if __name__ == "__main__":
    main(*sys.argv[1:])
