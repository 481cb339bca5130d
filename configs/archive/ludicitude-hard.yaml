# Ludicitude, the hard game, briefly.
extends: ludicitude-pool
rules:
  target: 3
