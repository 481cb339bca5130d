"""Whatever runs an agent tells it of each game's end, once for each of its seats."""

import gymnasium
import numpy as np
import pyspiel
import pytest

from fantomes import ludicitude_v0, make_game
from fantomes.agents import RandomAgent
from fantomes.ludicitude.players import GhostTeam
from fantomes.match import play_match
from fantomes.openspiel import AgentBot
from fantomes_training import evaluate, load_agent, tournament
from fantomes_training.games.geister.search import GeisterSearch
from fantomes_training.games.ludicitude.search import LudicitudeSearch
from running import train_tiny

GEISTER = make_game("geister", max_plies=30)


class Diarist(RandomAgent):
    def __init__(self):
        self.playing, self.ends = set(), {}

    def act(self, observations, action_masks, rng, games=None):
        assert self.ends.keys().isdisjoint(games.tolist())
        self.playing.update(games.tolist())
        return super().act(observations, action_masks, rng)

    def finish(self, observations, rewards, games):
        for game, observation, reward in zip(games.tolist(), observations, rewards, strict=True):
            self.playing.remove(game)
            self.ends[game] = observation, reward

    def rewards(self):
        return [self.ends[game][1] for game in sorted(self.ends)]


def test_a_match_shows_each_side_its_result_and_no_hidden_colour():
    first, second, game = Diarist(), Diarist(), make_game("geister")
    match = play_match(game, first, GeisterSearch(second, game, 0), None, 2, seed=0)
    assert first.rewards() == match.results.tolist() == [-reward for reward in second.rewards()] != [0, 0]
    last = np.array([first.ends[game][0] for game in sorted(first.ends)])
    assert (last == game.observe(match.final, match.sides)).all()
    assert (last != game.observe(match.final, match.sides, reveal=True)).any()


def test_a_team_tells_each_ghost_of_its_own_seat():
    game, ghosts, pacman = make_game("ludicitude"), (Diarist(), Diarist()), Diarist()
    match = play_match(game, GhostTeam(*ghosts), LudicitudeSearch(pacman, game, 10), game.roles.index("ghosts"), 4, 0)
    assert ghosts[0].rewards() == ghosts[1].rewards() == match.results.tolist() == [-r for r in pacman.rewards()]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_vector_environment_tells_its_opponent(mode):
    opponent, rng, paid = Diarist(), np.random.default_rng(0), []
    envs = gymnasium.make_vec("fantomes/Pacman-v0", 4, opponent=opponent, autoreset_mode=mode)
    seen = envs.reset(seed=0)[0]
    for _ in range(40):
        seen, rewards, over, *_ = envs.step(RandomAgent().act(seen["observation"], seen["action_mask"], rng))
        paid += rewards[over].tolist()
    assert len(paid) > 4
    assert sorted(opponent.rewards()) == sorted(-reward for reward in 2 * paid)


def test_a_single_and_a_parallel_environment_tell_their_opponent_even_of_a_forfeit():
    env = gymnasium.make("fantomes/Geister-v0", opponent=(opponent := Diarist()), seat=1)
    env.reset(seed=0)
    env.step(0)
    team = ludicitude_v0.parallel_env(opponent=(pacman := Diarist()))
    seen, rewards = team.reset(seed=0)[0], {}
    while team.agents:
        seen, rewards, *_ = team.step({ghost: seen[ghost]["action_mask"].argmax() for ghost in team.agents})
    assert (opponent.rewards(), pacman.rewards()) == ([1], [-rewards["ghost_0"]])


def test_training_tells_its_opponent(tmp_path):
    train_tiny(tmp_path, {"rules.max_plies": 6}, opponent=(opponent := Diarist()))
    assert len(opponent.ends) > 200
    assert len(opponent.playing) <= 32


@pytest.mark.parametrize("seats", [[0], [1], [0, 1]])
def test_an_openspiel_bot_tells_its_agent_whoever_moves_last(seats):
    game, bot = pyspiel.load_game("fantomes_geister", {"max_plies": 4}), AgentBot(agent := Diarist())
    bots = [bot if seat in seats else pyspiel.make_uniform_random_bot(seat, 0) for seat in range(2)]
    for seed in range(2):
        pyspiel.evaluate_bots(game.new_initial_state(), bots, seed)
    assert (agent.rewards(), agent.playing) == ([0, 0] * len(seats), set())


def test_an_agent_that_has_no_use_for_it_says_so():
    assert not any(load_agent(spec).needs_finish for spec in ("geister", "search:geister", "team:ghosts,random"))


class SlowStarter:
    """Forfeits until it has finished two games."""

    learns, finished = True, 0

    def act(self, observations, action_masks, rng, games=None):
        return action_masks.argmin(axis=1) if self.finished < 2 else action_masks.argmax(axis=1)

    def finish(self, observations, rewards, games):
        self.finished += len(games)


def test_each_match_starts_from_a_blank_slate_and_plays_its_games_in_a_row():
    agent, arguments = SlowStarter(), {"game": "geister", "rules": {"max_plies": 2}}
    (result,) = evaluate(agent, "random", games=1202, match_length=4, **arguments)
    assert (result["score_by_game"], result["losses"], agent.finished) == ([0, 0, 0.5, 0.5], 602, 0)
    rows = tournament([agent, "random"], games=100, **arguments)
    assert [row["score_by_game"] for row in rows] == [[1, 1] + [0.5] * 48, [0, 0] + [0.5] * 48]


class Moody(SlowStarter):
    """Forfeits all the games of a match, or none."""

    def act(self, observations, action_masks, rng, games=None):
        self.finished = vars(self).setdefault("mood", rng.choice([0, 2]))
        return super().act(observations, action_masks, rng)


def test_the_interval_is_over_matches():
    def width(agent, **arguments):
        low, high = evaluate(agent, "random", game="geister", rules={"max_plies": 2}, **arguments)[0]["interval"]
        return high - low

    assert width(Moody(), games=200, match_length=20) > 2 * width(Moody(), games=200, match_length=1)
    assert width(Moody(), games=50) > 0.75
