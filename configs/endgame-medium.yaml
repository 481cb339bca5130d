# Self-play on the medium Geister endgame.
extends: endgame-small
rules: {endgame: medium}
checkpoint_every: 500_000
network: {move_kinds: true} # most information sets are too rare to learn one by one
ppo:
  ent_coef: 0.12
  final_ent_coef: 0.06
  magnet_coef: 1
  magnet_memory: 20
