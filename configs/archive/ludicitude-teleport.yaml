# Ludicitude with a key, two jumps and 3 dice. Made `pacman-teleport-classic` and `ghosts-teleport-classic`.
extends: ludicitude-pool
rules:
  teleport: true
total_steps: 30_000_000
checkpoint_every: 5_000_000
