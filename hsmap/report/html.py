"""The self-contained HTML report of a model."""

import base64
import io
from importlib.metadata import version

import jinja2
import numpy as np

import hsmap
from hsmap.model.model import Model
from hsmap.report.figures import validation_figure
from hsmap.report.text import model_facts

WORST = 10


def model_report(model: Model) -> str:
    picture, record = io.BytesIO(), model.validation
    validation_figure(model.traits[0]).savefig(picture, format="png", dpi=130)
    worst = np.argsort(-np.abs(record.predicted - record.observed))[:WORST]
    templates = jinja2.Environment(loader=jinja2.PackageLoader("hsmap.report", "."), autoescape=True)
    return templates.get_template("model.html").render(
        model=model,
        facts=model_facts(model),
        picture=base64.b64encode(picture.getvalue()).decode(),
        worst=[(record.ids[i], record.observed[i], record.predicted[i]) for i in worst],
        versions={"hsmap": hsmap.__version__} | {name: version(name) for name in ("numpy", "scikit-learn")},
    )
