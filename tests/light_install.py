"""What the environments' own package can do. `.ci/install` runs this where nothing else is installed."""

import unittest
from importlib.util import find_spec

import gymnasium

import fantomes


class LightInstall(unittest.TestCase):
    def test_it_has_no_torch(self):
        assert find_spec("torch") is None and find_spec("fantomes_training") is None

    def test_both_games_end_in_pettingzoo(self):
        for module in (fantomes.geister_v0, fantomes.ludicitude_v0):
            env = module.env(render_mode="rgb_array")
            env.reset(seed=0)
            assert env.render().ndim == 3
            for agent in env.agent_iter():
                seen, _, over, _, info = env.last()
                env.step(None if over else env.action_space(agent).sample(seen["action_mask"]))
            assert info["ending"] and not info["illegal_move"]

    def test_both_games_end_in_gymnasium(self):
        for name in ("Geister", "Pacman", "Ghosts"):
            env = gymnasium.make(f"fantomes/{name}-v0", on_illegal="raise")
            seen, over = env.reset(seed=0)[0], False
            while not over:
                seen, _, over, _, info = env.step(env.action_space.sample(seen["action_mask"]))
            assert info["ending"]

    def test_the_searcher_is_an_opponent(self):
        env = gymnasium.make("fantomes/Geister-v0", opponent="searcher", on_illegal="raise")
        seen, over = env.reset(seed=0)[0], False
        while not over:
            seen, _, over, _, info = env.step(env.action_space.sample(seen["action_mask"]))
        assert info["ending"]

    def test_both_games_step_in_a_batch(self):
        for game in ("geister", "ludicitude"):
            batch = fantomes.make_batch(game, 8, seed=0, on_illegal="raise")
            first = batch.reset()
            assert (batch.step(first.action_mask.argmax(axis=1)).observation != first.observation).any()

    def test_what_needs_more_says_what_to_install(self):
        with self.assertRaisesRegex(fantomes.FantomesError, "pip install"):
            gymnasium.make("fantomes/Pacman-v0", opponent="ghosts")
        with self.assertRaisesRegex(ModuleNotFoundError, "pip install"):
            fantomes.sb3.make_vec_env("fantomes/Geister-v0")


if __name__ == "__main__":
    unittest.main()
