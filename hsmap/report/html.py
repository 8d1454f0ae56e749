"""The self-contained HTML report of a model or a comparison, and their summaries in a notebook."""

import base64
from collections.abc import Mapping
from importlib.metadata import version

import jinja2
import numpy as np

import hsmap
from hsmap.model.comparison import Comparison
from hsmap.model.model import Model
from hsmap.model.validation import Validation
from hsmap.report.model_figures import model_figures, ranking_figure
from hsmap.report.notebook import Picture, facts_table
from hsmap.report.text import model_facts

WORST = 10
LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas")


def report_figures(subject: Model | Comparison) -> dict[str, Picture]:
    if isinstance(subject, Model):
        return model_figures(subject)
    return {"ranking": ranking_figure(subject), **model_figures(subject.best)}


def report(subject: Model | Comparison, figures: Mapping[str, Picture], command: str | None) -> str:
    model, comparison = (subject, None) if isinstance(subject, Model) else (subject.best, subject)
    record = model.validation
    first = np.flatnonzero(record.repeat == 0)
    worst = first[np.argsort(-np.abs(record.predicted - record.observed)[first])[:WORST]]
    templates = jinja2.Environment(loader=jinja2.PackageLoader("hsmap.report", "."), autoescape=True)
    return templates.get_template("report.html").render(
        model=model,
        comparison=comparison,
        facts=model_facts(model) | (model.diagnostics.settings if model.diagnostics else {}),
        pictures={name: base64.b64encode(figure._repr_png_()).decode() for name, figure in figures.items()},
        worst=[(record.ids[i], record.observed[i], record.predicted[i]) for i in worst],
        command=command,
        versions={"hsmap": hsmap.__version__} | {name: version(name) for name in LIBRARIES},
    )


def model_summary(model: Model) -> str:
    """What `train` prints, for a notebook. A model of several traits gets a line for each."""
    facts = model_facts(model)
    facts |= {f"Also {t.label}": f"R2 {t.validation.r2:.3f}, RMSE {t.validation.rmse:.4g}" for t in model.traits[1:]}
    return facts_table(facts | {"Skill": model.validation.verdict})


def validation_summary(record: Validation) -> str:
    facts = {
        "Validation": f"{record.scheme}, with {len(record.observed)} held-out predictions",
        "R2": f"{record.r2:.3f}, and likely above {record.r2_low:.2f}",
        "Errors": f"RMSE {record.rmse:.4g}, MAE {record.mae:.4g}, bias {record.bias:+.3g}",
        "90% intervals": f"held {record.coverage:.0%}",
    }
    for label, count, r2, rmse, _ in record.by_label:
        facts[f"{record.label_kind} {label}"] = f"{count} samples, RMSE {rmse:.4g}" + (
            "" if r2 is None else f", R2 {r2:.2f}"
        )
    return facts_table(facts | {"Skill": record.verdict})
