import gymnasium
import numpy as np
import pytest

from fantomes import make_game
from fantomes.geister.observation import COLOURINGS
from fantomes.geister.tactics import Tactics, sound_moves
from fantomes_training import evaluate, load_agent
from fantomes_training.games.geister import search
from fantomes_training.games.geister.search import draw_worlds, roll_out

GAME = make_game("geister")
FORWARD, RIGHT, BACK, LEFT = 0, 36, 72, 108


def tactics(position):
    state = GAME.parse_position(position)
    actions, wins = sound_moves(GAME, GAME.observe(state)[0], GAME.action_mask(state)[0])
    return actions.tolist(), wins


@pytest.mark.parametrize(
    ("position", "winning"),
    [
        ("B...../....../....../...rb./....../.....R 0", [138]),
        ("....../B...../....../...rb./....../.....R 0", [FORWARD + 24]),
        ("....../....../....../B....r/.....b/R..... 0", []),  # the enemy's runner is first
        ("....../....../....rb/B...../....../R..... 0", [FORWARD + 12]),  # a race won by one move
        (".r..../BR...r/.....b/....../....../...... 0", [FORWARD + 25]),  # the guard goes first
    ],
)
def test_forced_wins_are_found(position, winning):
    actions, wins = tactics(position)
    assert (actions if wins else []) == winning


def test_win_that_rests_on_a_guess_is_not_forced():
    for guard, other in ("br", "rb"):  # taking the guard may be taking the last red
        assert not tactics(f".{guard}..../BR..../.....{other}/....../....../...... 0")[1]


def test_last_blue_is_kept_out_of_reach():
    actions, wins = tactics("....rr/....../..b.../..B.../....../R..... 0")
    assert (actions, wins) == ([FORWARD + 14, RIGHT + 14, BACK + 14, LEFT + 14], False)


def test_two_ghosts_on_the_exits_leave_only_captures_when_one_must_be_blue():
    assert tactics("....../....../...B../....../R...../b....r 0")[0] == [BACK + 6]


def is_forced(states, moves):
    """The same question asked plainly: all colourings at once, every move of both sides, no pruning."""
    us = states.player[0]

    def wins(states, plies):
        if (states.ending != 0).any():  # colourings that end the game can be told apart; others are kept together
            if (states.winner[states.ending != 0] != us).any():
                return False
            states = states.select(states.ending == 0)
        if not len(states) or not plies:
            return not len(states)
        masks = GAME.action_mask(states)
        actions = np.flatnonzero(masks.any(axis=0))
        after = (GAME.step(states.select(masks[:, a] == 1), np.full(masks[:, a].sum(), a)) for a in actions)
        return (any if states.player[0] == us else all)(wins(child, plies - 1) for child in after)

    return wins(states, 2 * moves - 1)


def test_short_wins_equal_a_plain_search_over_all_colourings(monkeypatch):
    from fantomes.geister import tactics as module
    from fantomes.geister.observation import possible_colourings, rebuild

    monkeypatch.setattr(module, "MOST_MOVES", 2)
    rng, found = np.random.default_rng(0), 0
    for _ in range(150):
        board = np.full(36, ".")
        board[rng.choice(12, 2, replace=False)] = "B"
        board[rng.choice(np.flatnonzero(board == "."), 5, replace=False)] = [*"Rrbb", rng.choice([*"r."])]
        state = GAME.parse_position("/".join(map("".join, board.reshape(6, 6))) + " 0")
        observation = GAME.observe(state)
        colourings = COLOURINGS[possible_colourings(observation)[0]]
        wins = sound_moves(GAME, observation[0], GAME.action_mask(state)[0])[1]
        assert wins == is_forced(rebuild(observation.repeat(len(colourings), axis=0), colourings, 300), 2)
        found += wins
    assert 30 < found < 140


def test_losses_are_the_same_without_merging_colourings(monkeypatch):
    rng, positions = np.random.default_rng(0), []
    for _ in range(40):
        board = np.full(36, ".")
        enemies = rng.choice(["rrrbbb", "rrrrbbb", "rrbbb", "rrrbb"])
        board[rng.choice(np.arange(18, 36), len(enemies) + 2, replace=False)] = [*enemies, *"BR"]
        positions.append("/".join(map("".join, board.reshape(6, 6))) + " 0")
    monkeypatch.setattr("fantomes.geister.tactics.MOST_MOVES", 1)
    merged = [tactics(position) for position in positions]
    monkeypatch.setattr("fantomes.geister.tactics._distinct_threats", lambda worlds: worlds)
    assert merged == [tactics(position) for position in positions]
    legal = [GAME.action_mask(GAME.parse_position(position)).sum() for position in positions]
    assert sum(len(actions) < count for (actions, _), count in zip(merged, legal, strict=True)) > 15


@pytest.mark.parametrize("nodes", [0, 50, 500, 5000, 10**6])
def test_tactics_stay_within_their_budget_and_claim_no_false_win(monkeypatch, nodes):
    """The blue on the left runs three steps, and no enemy can catch it. Every other move is a tempo short."""
    game, stepped = make_game("geister"), []
    state = game.parse_position("....../....../B...rb/..R.r./.B..../R..... 0")

    def step(states, actions):
        stepped.append(len(actions))
        return GAME.step(states, actions)

    monkeypatch.setattr(game, "step", step)
    tactics = Tactics(game, purple=True)
    tactics.nodes_left = nodes
    wins = tactics.winning_moves(state, 3)[1].tolist()
    assert wins == [FORWARD + 18] if nodes == 10**6 else wins in ([], [FORWARD + 18])
    assert not wins or nodes > 50
    assert sum(stepped) <= nodes


def test_search_makes_a_weak_network_stronger(geister_run):
    agents = geister_run, load_agent(f"search:{geister_run}", budget=120)
    alone, searching = (evaluate(agent, "random", games=24)[0] for agent in agents)
    assert searching["score"] > alone["score"] + 0.15
    assert "illegal_move" not in searching["endings"]["losses"]


@pytest.mark.parametrize("max_plies", [3, 10_000])
def test_search_plays_under_any_move_limit(geister_run, max_plies):
    env = gymnasium.make(
        "fantomes/Geister-v0", opponent=load_agent(f"search:{geister_run}", budget=60), max_plies=max_plies
    )
    observation, over = env.reset(seed=0)[0], False
    while not over:
        observation, _, over, _, info = env.step(observation["action_mask"].argmax())
    assert GAME.endings[info["ending"]] != "illegal_move"


def test_worlds_give_each_colouring_its_share_of_the_tempered_belief():
    agent, rng, states = load_agent("geister"), np.random.default_rng(0), GAME.deal(3, None)
    for _ in range(8):
        states = GAME.play(states, agent.act(GAME.observe(states), GAME.action_mask(states), rng))
    observations = GAME.observe(states)
    worlds = draw_worlds(agent, GAME, observations, 500, rng)
    assert np.array_equal(GAME.observe(worlds), observations.repeat(500, axis=0))
    blues = GAME.layout.unpack(GAME.observe(worlds, reveal=True))["enemy_is_blue"].reshape(3, 500, 1, 8)
    shares = (blues == COLOURINGS).all(axis=3).mean(axis=1)
    belief = agent.colourings(observations)
    even = (belief > 0) / (belief > 0).sum(axis=1, keepdims=True)
    assert shares == pytest.approx(0.85 * belief + 0.15 * even, abs=1.01 / 500)


def test_rollouts_pay_the_result_and_share_their_luck_within_a_world():
    agent, rng = load_agent("geister"), np.random.default_rng(0)
    worlds = GAME.parse_position("B...../....../....../...rb./..b.../.....R 0")
    leave, dawdle = 138, BACK + 30
    assert roll_out(agent, GAME, worlds, np.zeros(1, int), np.array([leave]), 4, rng).tolist() == [1]
    assert abs(roll_out(agent, GAME, worlds, np.zeros(1, int), np.array([dawdle]), 2, rng)[0]) < 1

    worlds = GAME.parse_position(".rbrb./.brbr./....../....../.RBRB./.BRBR. 0").select(np.zeros(20, int))
    values = roll_out(agent, GAME, worlds, np.tile(np.arange(20), 2), np.full(40, FORWARD + 7), 6, rng)
    assert np.array_equal(values[:20], values[20:])
    assert len(set(values)) > 10


@pytest.mark.parametrize(("shortfall", "share"), [(0.15, 0.5), (0.6, 0)])
def test_look_ahead_overrules_the_policy_only_for_a_clear_loss(monkeypatch, shortfall, share):
    agent, moves = load_agent("search:geister"), [FORWARD + 7, FORWARD + 10]
    states = GAME.parse_position(".rbrb./.brbr./....../....../.RBRB./.BRBR. 0").select(np.zeros(200, int))
    policy = np.zeros((200, GAME.num_actions), np.float32)
    policy[:, moves] = 0.5
    monkeypatch.setattr(agent.agent, "predict", lambda observations, *_: (policy[: len(observations)], None))
    monkeypatch.setattr(search, "roll_out", lambda *arguments: -shortfall * (arguments[4] == moves[1]))
    chosen = agent.act(GAME.observe(states), GAME.action_mask(states), np.random.default_rng(0))
    assert set(chosen) <= set(moves)
    assert (chosen == moves[1]).mean() == pytest.approx(share, abs=0.1)
