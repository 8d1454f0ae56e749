"""A first look at a cube."""

from typing import TYPE_CHECKING

from hsmap.core.cube import Cube
from hsmap.report.figures import image_figure
from hsmap.report.notebook import facts_table
from hsmap.report.text import cube_facts
from hsmap.workflows.backdrop import quicklook
from hsmap.workflows.info import info
from hsmap.workflows.survey import Survey

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def cube_figure(cube: Cube) -> "Figure":
    survey = Survey(cube)
    survey.require_data()
    return image_figure(cube.name, *quicklook(cube, longest=800), survey.bands, survey.spectra)


def cube_table(cube: Cube) -> str:
    return facts_table(cube_facts(info(cube)))
