import numpy as np
import pytest

from hsmap.core.bands import Bands
from hsmap.features.recipe import Recipe
from hsmap.model.forms import Linear
from hsmap.model.model import Member, blend


def constant(value, weight, vote):
    return Member("spectrum", Linear(np.zeros((1, 1)), np.array([value])), weight, vote=vote)


def test_voting_members_give_their_median_and_share_the_weight_with_the_rest():
    features = Recipe(Bands.at([550]), np.arange(1), 0.005)(np.ones((2, 1), np.float32))
    voters = [constant(value, weight, True) for value, weight in [(1000, 0.2), (10, 0.15), (12, 0.15)]]
    assert blend([*voters, constant(20, 0.5, False)], features)[:, 0] == pytest.approx([16, 16])
