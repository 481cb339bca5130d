# Ludicitude with a pool of opponents: a base config for any variant of the rules.
extends: ludicitude
total_steps: 6_000_000
checkpoint_every: 2_000_000
opponent: pool # in self-play alone, the weaker side never learns to exploit a mistake
pool:
  share: 0.45
  every: 1_000_000
  agents: [random, heuristic]
