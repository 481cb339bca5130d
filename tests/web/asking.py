"""What the server's tests share: an opponent, and a game driven over HTTP."""

import httpx
import numpy as np

from fantomes.geister.observation import LAYOUT

FOG = {"Pawns see": "2 links", "Objectives": "Secret", "Dice to place": "3, teleport"}


class Scripted:
    """Plays its `actions` in order; a function among them is called first. It thinks your colours mirror its own."""

    has_beliefs = True

    def __init__(self, *actions):
        self.actions = list(actions)

    def act(self, observations, action_masks, rng, games=None):
        action = self.actions.pop(0)
        return np.array([action() if callable(action) else action])

    def beliefs(self, observations):
        return LAYOUT.unpack(observations)["own_is_blue"].astype(float)


class Session:
    """One game, as the page drives it."""

    def __init__(self, client, game=None, players=None, answers=None, reply=None):
        """A new game, or the one that `reply` opened."""
        reply = reply or client.post("/api/games", json={"game": game, "players": players, "answers": answers or {}})
        self.client, self.path = client, f"/api/games/{reply.raise_for_status().json()['id']}"
        self.view = client.get(self.path).json()

    def get(self, route=""):
        url = httpx.URL(self.path + route).copy_merge_params({"stamp": self.stamp})
        return self.client.get(url)

    def post(self, verb, **body):
        own = {"number": self.view["holder"]} if verb == "uncover" else {"stamp": self.stamp}
        return self.client.post(f"{self.path}/{verb}", json=own | body)

    @property
    def stamp(self):
        return self.view.get("stamp", "unknown to a covered page")

    def step(self, *steps):
        """Each step is a person's action, or a verb."""
        for step in steps:
            reply = self.post(step) if isinstance(step, str) else self.post("move", action=step)
            self.view = reply.raise_for_status().json()
        return self

    def everything(self):
        """Every reply that the person can get as the game stands, but for the random stamp."""
        replies = [self.get(f"{route}?at={at}") for route in ("", "/insight") for at in range(12)]
        replies += [self.get(), self.get("/replay"), self.post("hint"), self.post("move", action=33)]
        replies += [self.get(route) for route in ("/review", "/insight?review=true", "/agents", "?counted_by=all")]
        replies += [self.get(f"{route}?viewer={each}") for route in ("", "/insight") for each in ("all", 0, 1)]
        play_on = {"at": 0, "players": [None] * len(self.view["seats"])}
        if not self.view.get("can_save"):
            replies += [self.client.post(f"{self.path}/play-on", json=play_on), self.post("again")]
            replies += [self.get("_1")]
        return [(reply.status_code, reply.text.replace(self.stamp, "")) for reply in replies]


def offers(client, game, answers=None):
    seats = client.post("/api/agents", json={"game": game, "answers": answers or {}}).json()
    return [[offer["name"] for offer in seat] for seat in seats]
