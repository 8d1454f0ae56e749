"""Models ranked on the same folds."""

from dataclasses import dataclass
from typing import Any

from hsmap.model.model import Model
from hsmap.model.validation import Validation


@dataclass(frozen=True, eq=False)
class Ranked:
    """`behind` is how much larger its RMSE is than the best one's, and `low` to `high` a 90% interval of that."""

    label: str
    validation: Validation
    behind: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Comparison:
    """The ranking, best first, and the best of the trained models, fitted to all the samples."""

    ranking: tuple[Ranked, ...]
    best: Model
    best_label: str

    def __deepcopy__(self, memo: Any) -> "Comparison":
        return self  # it rides in a table's attrs, which pandas copies at every step

    @property
    def verdict(self) -> str:
        first, *rest = self.ranking
        tied = [other.label for other in rest if other.low <= 0]
        text = f"{first.label} has the least error of {len(self.ranking)}"
        text += (
            f", but {len(tied)} cannot be told from it: {', '.join(tied[:6])}{' and more' * (len(tied) > 6)}."
            if tied
            else "."
        )
        record = self.best.validation if first.label == self.best_label else first.validation
        return f"{text} {record.verdict} The winner of many looks somewhat better than it is."
