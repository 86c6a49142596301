"""The program of a child process: a pickled job comes in, and a pickled answer goes out.

It imports nothing of ours, to start quickly. It dies when its standard input is closed.
"""

import os
import pickle
import runpy
import signal
import sys


def main() -> None:
    """Read a job from standard input, write its answer to standard output, and exit."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # what Ctrl-C means is for our parent to say
    sys.path[:], script, arguments = pickle.load(sys.stdin.buffer)
    watcher = _watch()
    with os.fdopen(os.dup(1), "wb") as out:
        os.dup2(2, 1)  # Solvers print, and standard error leads nowhere.
        sys.set_int_max_str_digits(0)
        try:
            names = runpy.run_path(script)
            answer = names["answer"](*arguments)
        finally:
            os.kill(watcher, signal.SIGKILL)
            os.waitpid(watcher, 0)
        pickle.dump(answer, out)
    os._exit(0)  # without the time that freeing the solver's memory would take


def _watch() -> int:
    """Start a process that kills this one when the input ends. A thread would wait for the GIL."""
    solver = os.getpid()
    if watcher := os.fork():
        return watcher
    os.close(1)
    os.read(0, 1)
    if os.getppid() == solver:
        os.kill(solver, signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    main()
