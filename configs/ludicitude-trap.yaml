# Ludicitude where the ghosts must leave Pacman no move. Made `ghosts-trap`.
extends: ludicitude-pool
rules:
  capture: trap
total_steps: 8_000_000
