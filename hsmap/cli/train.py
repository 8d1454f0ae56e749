from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hsmap
from hsmap.cli import options as o
from hsmap.cli.running import inputs, keywords, refuse_early, show
from hsmap.learn.regressors import REGRESSORS

FEATURES_HELP = "Any of bands, indices, pcs:10, texture, an index, a wavelength, a range like 436:780, or a column."


def train(
    spectra: Annotated[list[Path], Argument(metavar="TABLE...", help="Tables of spectra, as from `hsmap extract`.")],
    target: Annotated[str, Option(metavar="COLUMN", help='The trait to predict; or derive it: "ccc=cab*lai".')],
    output: o.Output,
    unit: Annotated[str, Option(metavar="TEXT", help="The trait's unit, for maps and reports.")] = "",
    group: Annotated[str | None, Option(metavar="COLUMN", help="Rows that share this are validated together.")] = None,
    model: Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(REGRESSORS)}.")] = "auto",
    features: Annotated[str, Option(metavar="LIST", help=FEATURES_HELP)] = "bands",
    cv: Annotated[
        str | None, Option(metavar="SCHEME", help="loo, kfold:10 or split:0.7. The default suits the sample count.")
    ] = None,
    param: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Fix a setting, like trees=500.")] = None,
    table: o.LabTable = None,
    id: Annotated[str | None, Option("--id", metavar="COLUMN", help="The column that names each sample.")] = None,
    sheet: o.Sheet = None,
    sensor: Annotated[
        Path | None, Option(metavar="CUBE", help="Prepare the model for this cube's bands and noise.")
    ] = None,
    calibration: o.Calibration = None,
    wavelengths: o.Wavelengths = None,
    scale: o.Scale = None,
    nodata: o.Nodata = None,
    seed: o.Seed = 0,
    workers: o.Workers = None,
    overwrite: o.Overwrite = False,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
) -> None:
    """Fit and validate a model of one trait.

    An HTML report is written beside it. The reading options describe the --sensor cube; with no cube,
    --scale describes the tables.

    \b
    Example:
      hsmap train plots.csv --target ccc --unit "ug/cm2" -o ccc.hsmap
    """
    given = dict(locals())
    from hsmap.errors import notice
    from hsmap.report.text import model_facts
    from hsmap.workflows.write import model_files

    refuse_early(model_files(output), given)
    with hsmap.progress(not quiet):
        fitted = hsmap.train(**keywords(given))
    written = hsmap.write(fitted, output, overwrite=overwrite, inputs=inputs(given))
    if (as_json or quiet) and not fitted.validation.skilful:
        notice(fitted.validation.verdict)
    values = {name: hsmap.info(fitted)[name] for name in ("model", "target", "n", "cv", "skill", "verdict")}
    show(given, values, model_facts(fitted) | {"Skill": fitted.validation.verdict}, written.files)
