"""The child's side of the exchange that `pgm.api.marking.messages` describes."""

import gc
import os
import pickle
import signal
import threading
import warnings
from contextlib import suppress
from typing import IO

import psutil

from pgm.api.marking.messages import Finished, Key
from pgm.shell.marker.proofreading import read_script
from pgm.shell.marker.sitting import Sitting
from pgm.shell.output import use_plain_symbols
from pgm.storage.reading import beside
from pgm.storage.writing import writing_nothing
from pgm.text.errors import Error
from pgm_solvers.runtime.limits import Limits, under

_SHARE_FOR_TABLES = 1 / 2
"""The engine's share of the memory limit. Its budget does not count the model itself."""


def serve() -> None:
    """Read the script, and then mark each file that is sent, until there are no more."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # What Ctrl-C means is for our parent to say.
    warnings.simplefilter("ignore")
    use_plain_symbols()
    inbox, outbox = _take_the_pipes()

    def send(message: object) -> None:
        pickle.dump(message, outbox)
        outbox.flush()

    parent: int = pickle.load(inbox)
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    key: Key = pickle.load(inbox)
    beside.set(key.folder)
    with writing_nothing(), under(Limits(memory=int(_SHARE_FOR_TABLES * key.memory), threads=1)):
        try:
            script = read_script(key.script)
        except Error as error:
            send(error)
            return
        gc.freeze()  # The plug-ins have now been imported too, and need never be searched.
        send(script.outline)
        with suppress(EOFError):
            while True:
                for news in Sitting(script, pickle.load(inbox)).news():
                    send(news)
                gc.collect()  # The next file must not pay for clearing this one away.
                send(Finished())


def _take_the_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Move standard input and output out of reach of the commands, which may read and print."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    return pipes


def _end_with(parent: int) -> None:
    """Exit as soon as the parent has gone, for nobody holds this process to its limits then."""
    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(1)
