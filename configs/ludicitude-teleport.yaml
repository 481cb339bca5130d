# Ludicitude with a key, two jumps and 3 dice. Made `pacman-teleport` and `ghosts-teleport`.
extends: ludicitude-solver
rules:
  teleport: true
keep_checkpoints: 20
network:
  width: 320
  blocks: 3
stages: # each has its own seed, so that it trains on other deals
  - total_steps: 16_000_000
  - total_steps: 24_000_000
    seed: 1
  - total_steps: 16_000_000
    seed: 2
    ppo: {muon_learning_rate: 0.004, learning_rate: 0.0003, ent_coef: 0.05}
