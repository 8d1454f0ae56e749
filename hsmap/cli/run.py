import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hsmap
from hsmap.cli import options as o
from hsmap.cli.running import show

OVERWRITE_HELP = "Replace files that run did not make, or that were changed since."


def run(
    project: Annotated[Path, Argument(metavar="PROJECT", help="The project file. `hsmap demo` leaves one to copy.")],
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    overwrite: Annotated[bool, Option("--overwrite", help=OVERWRITE_HELP)] = False,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
) -> None:
    """Run a whole campaign, and redo only what changed.

    The project file names the flights, panels, plots, lab tables and models, and is checked whole before any
    work starts. Its output folder gets every plot's prediction by date, the maps, and a QGIS project.

    \b
    Example:
      hsmap run project.toml
    """
    given = dict(locals())

    def announce(step: str) -> None:
        if not quiet:
            print(f"{step[0].upper()}{step[1:]}", file=sys.stderr, flush=True)

    with hsmap.progress(not quiet):
        done = hsmap.run(project, workers=workers, scheduler=scheduler, overwrite=overwrite, on_step=announce)
    show(given, *done.summary())
