"""Redraw the gallery by running the commands in docs/gallery.md. Set PGM_CORPUS for ALARM."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent

if __name__ == "__main__":
    page = (HERE.parent / "gallery.md").read_text("utf-8")
    for line in re.findall(r"^pgm .*", page.replace("\\\n", ""), re.MULTILINE):
        if "$PGM_CORPUS" not in line or "PGM_CORPUS" in os.environ:
            words = [os.path.expandvars(word) for word in shlex.split(line)]
            subprocess.run([sys.executable, "-m", *words], cwd=HERE, check=True)
    for frame in (f for stem in ("step", "forward", "message") for f in HERE.glob(f"{stem}-*.png")):
        if frame.name not in page:
            frame.unlink()
