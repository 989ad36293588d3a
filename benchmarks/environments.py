"""A virtual environment for each peer, made on first use."""

import subprocess
import sys
import venv
from pathlib import Path

TORCH = ["torch==2.13.0"]  # goes in first, or a peer would pull in a torch of its own choice
INSTALLS = {
    "transformers": [TORCH, ["transformers==5.27.1", "accelerate==1.16.0"]],
    "eole": [TORCH, ["eole==0.6.4"]],
    "ctranslate2": [["ctranslate2==4.9.5", "safetensors==0.8.0"]],
    "chatterbot": [["chatterbot==1.2.15", "spacy==3.8.21", "jieba==0.42.1"]],
}


def python_of(peer: str, folder: Path) -> Path:
    home, steps = folder / peer, INSTALLS[peer]
    python, receipt = home / "bin" / "python", home / "installed.txt"
    if not receipt.exists() or receipt.read_text() != str(steps):
        print(f"Installing {peer} in {home}", file=sys.stderr)
        venv.create(home, with_pip=True, symlinks=True)
        pinned: list[str] = []
        for step in steps:
            pinned += step
            install = [python, "-m", "pip", "install", "--quiet", "--no-compile", *pinned]
            subprocess.run(install, check=True, stdout=sys.stderr)
        receipt.write_text(str(steps))
    return python
