import numpy as np
from plain_geister import PlainGeister
from plain_ludicitude import PlainLudicitude
from variants import every_variant, random_actions

from fantomes import make_game


def play_beside_plain_rules(name, options, count, check_observations):
    """Half of the games are random and half are played by the heuristic, which reaches the other endings."""
    game, rng = make_game(name, **options), np.random.default_rng(1)
    heuristic, states = game.scripted("heuristic"), game.deal(count, rng)
    plain_rules = {"geister": PlainGeister, "ludicitude": PlainLudicitude}[name]
    plains = [plain_rules(game.layout.unpack(start), **game.settings()) for start in game.observe(states, reveal=True)]
    clever, endings = np.arange(count) % 2 == 0, set()
    for _ in range(330):
        masks = game.action_mask(states)
        assert [np.flatnonzero(mask).tolist() for mask in masks] == [plain.legal() for plain in plains]
        assert states.player.tolist() == [plain.player for plain in plains]
        actions = np.where(clever, heuristic.act(game.observe(states), masks, rng), random_actions(masks, rng))
        states = game.play(states, actions)
        for plain, action in zip(plains, actions.tolist(), strict=True):
            plain.play(action)
        assert [game.endings[ending] for ending in states.ending] == [plain.ending or "playing" for plain in plains]
        assert states.winner.tolist() == [-1 if plain.winner is None else plain.winner for plain in plains]
        for seat in range(len(game.agents) * check_observations):
            parts = game.layout.unpack(game.observe(states, np.full(len(states), seat)))
            for row, plain in enumerate(plains):
                expected = plain.expected(seat)
                assert {part: parts[part][row].ravel().tolist() for part in expected} == expected
        endings |= {plain.ending for plain in plains if plain.ending}
        going = np.flatnonzero(states.ending == 0)
        if not len(going):
            break
        states, plains, clever = states.select(going), [plains[row] for row in going], clever[going]
    return endings


@every_variant
def test_games_equal_the_plain_rules_move_for_move(name, options):
    endings = play_beside_plain_rules(name, options, 600 if options else 2000, check_observations=False)
    if not options:
        assert endings == set(make_game(name).endings) - {"playing", "illegal_move"}


@every_variant
def test_observations_equal_the_plain_rules(name, options):
    assert play_beside_plain_rules(name, options, 40, check_observations=True)
