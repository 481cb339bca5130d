# Ludicitude on the `cross` board. Made `pacman-cross` and `ghosts-cross`.
extends: ludicitude-solver
rules:
  board: cross
stages:
  - total_steps: 10_000_000
  - total_steps: 10_000_000
    seed: 1
    ppo: {muon_learning_rate: 0.004, learning_rate: 0.0003, ent_coef: 0.05}
