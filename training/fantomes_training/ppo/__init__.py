"""PPO for games of two sides. `loop.py` is the place to start."""
