"""Runs inside a Python kernel, and leaves no name among the user's."""

import io
import multiprocessing
import os
import random
import ssl
import sys
import tempfile

from IPython import get_ipython


def set_variables(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def reseed() -> None:
    """Gives new state to the process-wide generators, which every copy of a snapshot would share."""
    random.seed()
    vars(tempfile)["_name_sequence"] = None
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    # This reseeds OpenSSL's primary generator, and each thread's own follows at its next use.
    ssl.RAND_add(os.urandom(48), 48)
    # Children that are running know only the old key.
    if not multiprocessing.active_children():
        multiprocessing.current_process().authkey = os.urandom(32)


def allow_local_imports() -> None:
    """The kernel starts without its folder on the path, so that no file there can stand in for one of its own."""
    sys.path.append("")


def warm() -> None:
    """Takes the usual paths once, since much of these libraries loads only when it is first used."""
    import pandas
    from matplotlib import pyplot

    shell = get_ipython()
    frame = pandas.read_csv(io.StringIO("a,b\n1,2.5\n2,3.5\n"))
    frame.plot(title="a")
    for value in frame.describe(), pyplot.gcf():
        shell.display_formatter.format(value)
    pyplot.close("all")
    try:
        int("a")
    except ValueError:
        shell.InteractiveTB.structured_traceback(*sys.exc_info())
