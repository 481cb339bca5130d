"""`network.dice`."""

import numpy as np
import pytest

from fantomes import make_game
from fantomes_training.agents.trained import carry_over
from fantomes_training.config import NetworkConfig
from fantomes_training.games.ludicitude.network import LudicitudeNetwork

FOG = make_game("ludicitude", view_radius=2, hidden_objectives=True)


def ghosts_view(pacman=16, objectives="1,9,20", placed=13):
    fields = f"pawns=0,1,{pacman} open={objectives} placed={placed} phase=ghost_0 round=3 seen=0,1,18 seen_round=3,3,0"
    return FOG.observe(FOG.parse_position(fields))


def network(**options):
    return LudicitudeNetwork(FOG, NetworkConfig(width=16, **options))


def test_a_ghost_reads_where_the_die_lies_and_nothing_that_the_fog_hides():
    def features(**position):
        return network(dice=True, symmetry=False).features(ghosts_view(**position))[0][0].numpy()

    assert np.flatnonzero(features()[-48:-24]).tolist() == [13]
    assert np.array_equal(features(), features(pacman=17, objectives="4,5,22"))
    assert not np.array_equal(features(), features(placed=11))


def test_the_dice_turn_with_the_position():
    reader, seen = network(dice=True), np.concatenate([ghosts_view(placed=card) for card in (11, 13)])
    features, symmetry = reader.features(seen)
    assert symmetry.all()
    assert features[:, -48:-24].argmax(dim=1).tolist() == FOG.board.symmetries[symmetry, [11, 13]].tolist()


@pytest.mark.parametrize("tactics", [False, True])
def test_weights_carry_over_to_a_network_with_dice_and_back(tactics):
    old, new, back = (network(tactics=tactics, dice=dice) for dice in (False, True, False))
    carry_over(old.state_dict(), old.config, new, "old")
    with pytest.warns(UserWarning, match="network.dice=True"):
        carry_over(new.state_dict(), new.config, back, "new")
    before, *after = (each.read(ghosts_view()).critic.detach() for each in (old, new, back))
    assert all(before.allclose(each, atol=1e-5) for each in after)
