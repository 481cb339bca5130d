"""Self-play PPO, built on sb3-contrib's MaskablePPO."""
