# Ludicitude with a key, two jumps and 3 dice. Made `pacman-teleport` and `ghosts-teleport`.
extends: ludicitude-solver
rules:
  teleport: true
total_steps: 8_000_000
