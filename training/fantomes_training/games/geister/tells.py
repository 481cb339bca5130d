"""A model of one opponent's tells and set-ups, fitted after each game to the colours that the game revealed.

It corrects the network's belief with two models. One is a logistic regression from *signs* in a ghost's history to
its colour, trained by online Newton steps. The other is a mixture of Dirichlet priors over the opponent's set-ups.

Its arrays have a first axis of opponents, so that many matches share one batch. Each row names its own in `who`.
"""

import numpy as np
from scipy.special import expit, softmax

from fantomes.geister.observation import COLOURINGS, GHOST_PARTS, LAYOUT, possible_colourings
from fantomes.layout import Array

# Each sign is a part of a ghost's history, and the range in which that part makes the sign hold.
_SIGNS = [
    *(("row", least, 6) for least in (3, 4, 5)),
    *(("column", least, most) for least, most in ((1, 1), (6, 6), (3, 4))),
    *(("heading", direction, direction) for direction in (1, 3)),
    *(("moves", least, 7) for least in (1, 2, 4, 7)),
    *((part, least, 7) for part in ("approaches", "flights", "stands") for least in (1, 3)),
    ("captures", 1, 7),
    ("lingers", 1, 7),
    ("recent", 4, 7),
]
_PARTS = [part.name for part in GHOST_PARTS]
_SIGN_PARTS, _LEAST, _MOST = np.array([(_PARTS.index(part), least, most) for part, least, most in _SIGNS]).T

# A ghost's features are its signs, its home square, and the network's own logit, which a bluffer makes misleading.
_FEATURES = len(_SIGNS) + 8 + 1
_HOME_SCALE = 0.7
_LOGIT_SCALE = 1.5

# The shape of a *sight*, which is one turn's view of the enemy's ghosts: each one's history, then the network's logit.
SIGHT = (8, len(_PARTS) + 1)

_GAME_WEIGHT = 2.0  # a game's turns show the same colours, so together they count as only so many samples
_PRIOR = 6.0  # the L2 penalty on the weights
KEPT = 1 - 1 / 200  # the decay, after each game, of all that was learned
_SURPRISE = 0.5  # nats a game. If the model trails the network by more, the opponent has changed, so it forgets

# Dirichlet priors on the set-ups, from "always the same" to "any", and the prior log-probability of each.
_CONCENTRATIONS = np.array([0.003, 0.03, 0.2, 1.5, 1000])[:, None]
_LOG_PRIORS = np.log([0.2, 0.05, 0.05, 0.05, 0.65])

# A correction also disturbs the network's play, so it is scaled by sigmoid(trust). The trust grows as the model
# predicts colours better than the network does, and as games go badly.
_FIRST_TRUST = -1.0
_TRUST_RANGE = (-3, 6)
_AFTER_A_WIN = -0.3
_AFTER_A_SETBACK = 2.0

_BLUES = COLOURINGS.astype(np.float32)

_HABITS = {"approach": "approaches", "flee": "flights", "stand their ground": "stands", "capture": "captures"}
_IN_WORDS = [*_HABITS, "move often", "come from the front row"]
_TELLING = 2.4  # standard deviations from even odds, such as six reds in a row


def sights_of(observations: Array, logits: Array) -> Array:
    """(rows, *SIGHT) float32, from observations and the network's logit that each enemy ghost is blue."""
    history = observations[:, LAYOUT.slices["enemy_is_blue"].start :].reshape(len(observations), -1, 8)
    return np.dstack([history.transpose(0, 2, 1), logits])


def _features(sights: Array) -> Array:
    """(..., 8, _FEATURES)."""
    values = sights[..., _SIGN_PARTS]
    signs = (values >= _LEAST) & (values <= _MOST)
    homes = np.broadcast_to(np.eye(8, dtype=np.float32), (*sights.shape[:-1], 8))
    return np.concatenate([signs, _HOME_SCALE * homes, _LOGIT_SCALE * sights[..., -1:]], axis=-1)


def plain_logits(sights: Array) -> Array:
    """(..., 70): the network's own logits over the colourings."""
    return sights[..., -1] @ _BLUES.T


def chances(logits: Array, possible: Array) -> Array:
    """(..., 70): a softmax over the colourings that are possible."""
    return softmax(np.where(possible, logits, -1e9), axis=-1)


class Tells:
    """What has been learned of each of several opponents."""

    def __init__(self, opponents: int) -> None:
        self.trust = np.full(opponents, _FIRST_TRUST, np.float32)
        self.tallies = np.zeros((opponents, 2, len(_IN_WORDS)))  # of the reds, then the blues, with each habit
        self.weights = np.zeros((opponents, _FEATURES), np.float32)
        self.curvature = np.zeros((opponents, _FEATURES, _FEATURES))  # the decayed sum of the Hessians
        self.set_ups = np.zeros((opponents, len(_CONCENTRATIONS), len(COLOURINGS)))  # counts, under each prior
        self.evidence = np.zeros((opponents, len(_CONCENTRATIONS)))  # each prior's log-likelihood
        self.set_up_logits = np.zeros((opponents, len(COLOURINGS)), np.float32)

    def logits(self, sights: Array, who: Array) -> Array:
        """(rows, 70), over the colourings: the network's own, with as much of the correction as is trusted."""
        return plain_logits(sights) + expit(self.trust[who, None]) * self._correction(_features(sights), who)

    def learn(self, sights: Array, last: Array, rewards: Array, who: int) -> None:
        """From games against one opponent: their `sights`, (games, turns, *SIGHT), last observations and rewards."""
        revealed = possible_colourings(last)
        advantage, gradient, curvature = self._judge(sights, revealed, who)
        kept = KEPT ** len(last) * np.exp(min(0, advantage + _SURPRISE * len(last)))

        self.curvature[who] = kept * self.curvature[who] + curvature
        gradient -= (1 - kept) * _PRIOR * self.weights[who]
        self.weights[who] += np.linalg.solve(self.curvature[who] + _PRIOR * np.eye(_FEATURES), gradient)

        self._count_set_ups(revealed, who, kept)
        self.tallies[who] = KEPT ** len(last) * self.tallies[who] + _tally(last, revealed)
        change = advantage + np.where(rewards > 0, _AFTER_A_WIN, _AFTER_A_SETBACK).sum()
        self.trust[who] = np.clip(self.trust[who] + change, *_TRUST_RANGE)

    def describe(self, who: int) -> str:
        """The clearest habit among the ghosts whose colours came to be known, and whether the set-up repeats."""
        findings = []
        reds, blues = self.tallies[who]
        clarity = abs(reds - blues) / np.sqrt(reds + blues + 1e-9)
        best = clarity.argmax()
        if clarity[best] > _TELLING:
            colour, count = max(("red", reds[best]), ("blue", blues[best]), key=lambda pair: pair[1])
            tenths = round(10 * count / (reds[best] + blues[best]))
            if tenths > 5:
                habit = f"ghosts that {_IN_WORDS[best]} are {colour} {tenths} times in 10"
                findings.append(f"{habit}, counting only those whose colours it has found out")
        if softmax(self.set_up_logits[who]).max() > 0.5:
            findings.append("the set-up is usually the same")
        return ", and ".join(findings) or self._why_nothing(who)

    def _why_nothing(self, who: int) -> str:
        has_played = self.set_ups[who].any()
        if not has_played:
            return "nothing yet"
        if self.tallies[who].sum(axis=0).max() <= _TELLING**2:  # even if all had one colour, it might be chance
            return "nothing yet, as it has found out the colours of too few of the ghosts that moved"
        return "nothing yet, as no habit stands out among the ghosts whose colours it has found out"

    def _correction(self, features: Array, who: Array | int) -> Array:
        """(rows, 70): what this model adds to the network's logits."""
        by_ghost = (features @ self.weights[who, :, None])[..., 0]
        return by_ghost @ _BLUES.T + self.set_up_logits[who]

    def _judge(self, sights: Array, revealed: Array, who: int) -> tuple[float, Array, Array]:
        """The log-likelihood, at each turn, of the colourings that the game's end allows.

        Returns by how much it exceeds the network's own, and its gradient and curvature for an online Newton step.
        """
        on_board = sights[..., _PARTS.index("row")] > 0
        games, turns = np.nonzero(on_board.any(axis=2))
        seen = sights[games, turns]
        turn_weights = 1 / np.bincount(games)[games]
        known_colours = seen[:, None, :, _PARTS.index("is_blue")]
        possible_then = (on_board[games, turns, None] | (known_colours == COLOURINGS)).all(axis=2)
        possible_at_the_end = revealed[games]

        features = _features(seen)
        network_logits = plain_logits(seen)
        logits = network_logits + self._correction(features, who)
        network_prediction = chances(network_logits, possible_then)
        prediction = chances(logits, possible_then)
        posterior = chances(logits, possible_at_the_end)

        expected_blues = prediction @ _BLUES
        second_moments = (prediction[:, None] * _BLUES.T) @ _BLUES
        covariance = second_moments - expected_blues[:, :, None] * expected_blues[:, None]
        weighted = (features * _GAME_WEIGHT * turn_weights[:, None, None]).reshape(-1, _FEATURES).T
        gradient = weighted @ (posterior @ _BLUES - expected_blues).ravel()
        curvature = weighted @ (covariance @ features).reshape(-1, _FEATURES)

        network_log_likelihood = np.log((network_prediction * possible_at_the_end).sum(axis=1) + 1e-9)
        log_likelihood = np.log((prediction * possible_at_the_end).sum(axis=1) + 1e-9)
        return float(turn_weights @ (log_likelihood - network_log_likelihood)), gradient, curvature

    def _count_set_ups(self, revealed: Array, who: int, kept: float) -> None:
        """A game's one count is shared among the set-ups that it may have had."""
        joint = self._expected_set_ups(who) * revealed[:, None]
        likelihoods = joint.sum(axis=2, keepdims=True)
        self.set_ups[who] = kept * self.set_ups[who] + (joint / likelihoods).sum(axis=0)
        self.evidence[who] = kept * self.evidence[who] + np.log(likelihoods).sum(axis=(0, 2))
        self.set_up_logits[who] = np.log(softmax(_LOG_PRIORS + self.evidence[who]) @ self._expected_set_ups(who))

    def _expected_set_ups(self, who: int) -> Array:
        """(priors, 70): the posterior mean under each prior."""
        counts = self.set_ups[who] + _CONCENTRATIONS
        return counts / counts.sum(axis=1, keepdims=True)


def _tally(last: Array, revealed: Array) -> Array:
    """(2, habits): the ghosts with each habit that are known to be red, and those known to be blue.

    Only ghosts that moved count, since a game from a position begins with some already gone.
    """
    parts = LAYOUT.unpack(last)
    blue_in = revealed.astype(np.int64) @ COLOURINGS  # by ghost: in how many of the possible colourings it is blue
    known = np.array([blue_in == 0, blue_in == revealed.sum(axis=1, keepdims=True)])
    has_moved = parts["enemy_moves"] > 0
    habits = [parts[f"enemy_{part}"] > 0 for part in _HABITS.values()]
    habits.append(parts["enemy_moves"] >= 4)
    habits.append(has_moved & (np.arange(8) >= 4))  # it comes from the front row
    return (known[:, None] & has_moved & np.array(habits)).sum(axis=(2, 3))
