import contextlib
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import hsmap
from hsmap.cli import options as o
from hsmap.cli.running import command_line

MAIN_JOB = (
    "calibrate flight.bil --panels panels.gpkg --reference panels.csv -o line.json",
    "extract flight.bil --calibration line.json --plots plots.gpkg --id plot --table lab.csv -o plots.csv",
    'train plots.csv --target ccc --unit "ug/cm2" -o ccc.hsmap',
    "map flight.bil --calibration line.json --model ccc.hsmap -o ccc.tif",
)


def demo(
    context: Context,
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where to put the files.")],
    small: Annotated[bool, Option("--small", help="A coarser flight of under 5 MB, in place of 100 MB.")] = False,
    inputs_only: Annotated[bool, Option("--inputs-only", help="Write the flight, and run nothing on it.")] = False,
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
    quiet: o.Quiet = False,
) -> None:
    """Simulate a raw flight and run the main job on it.

    \b
    Example:
      hsmap demo demo
    """
    say = (lambda text: None) if quiet else (lambda text: print(text, flush=True))
    with hsmap.progress(not quiet):
        hsmap.demo_flight(folder, small=small, seed=seed, overwrite=overwrite)
    say(f"Wrote a simulated flight to {folder}. Nothing in it was measured.")
    if inputs_only:
        return
    say(f"\n$ cd {shlex.quote(str(folder))}")
    with contextlib.chdir(folder):
        for command in MAIN_JOB:
            say(f"\n$ hsmap {command}")
            command_line.set(f"hsmap {command}")
            arguments = shlex.split(command) + ["--overwrite"] * overwrite + ["--quiet"] * quiet
            context.find_root().command.main(arguments, standalone_mode=False)
    say(f"\nOpen {folder / 'ccc.tif'} in QGIS, and {folder / 'ccc.html'} in a browser.")
    say(f"The same job as a campaign, with per-plot results: hsmap run {shlex.quote(str(folder / 'project.toml'))}")
