"""Start the child process that compiles the kernels while this one gets on with its job.

The child is `pgm_solvers.compiling`. It is detached, so that it outlives a short command. Its
standard input is a locked file, and the system frees that lock however the child ends.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

_LOWEST_PRIORITY = 19
_OFF = ("0", "false", "no", "off")


def start_compiler(folder: Path) -> bool:
    """Start a child that fills the folder, and return whether that was done.

    It is not done if a child is already at work there, or if the user has turned this off.
    """
    if os.environ.get("PGM_BACKGROUND_COMPILE", "").lower() in _OFF or not sys.executable:
        return False
    # The child finds modules where we do, but it has no business with those beside a user's script.
    own_folder, *others = map(os.path.abspath, sys.path)
    search = [own_folder, *others] if Path(own_folder, "pgm_solvers").is_dir() else others
    settings = {
        "NUMBA_CACHE_DIR": str(folder.parent.parent),
        "PYTHONPATH": os.pathsep.join(search),
        "OPENBLAS_NUM_THREADS": "1",
    }
    try:
        with open(folder / "lock", "rb", opener=_open_locked) as lock:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "pgm_solvers.compiling"],
                stdin=lock,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                env=os.environ | settings,
                **_detached(),
            )
    except OSError:
        return False
    if sys.platform != "win32":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, child.pid, _LOWEST_PRIORITY)
            # Linux may share the cores among sessions first, and a session has its own priority.
            Path(f"/proc/{child.pid}/autogroup").write_text(str(_LOWEST_PRIORITY))
    threading.Thread(target=child.wait, daemon=True).start()  # This leaves no zombie.
    return True


def _open_locked(path: str, flags: int) -> int:
    """Open a file that no other process holds, or raise OSError."""
    if sys.platform == "win32":  # The file exists for as long as some process has it open.
        return os.open(path, flags | os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
    import fcntl

    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _detached() -> dict[str, Any]:
    """Return the options that keep a child out of reach of this terminal and its Ctrl-C."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.IDLE_PRIORITY_CLASS}
    return {"start_new_session": True}
