# Geister from random weights, sized for one GPU. It is UNTESTED on a GPU, and has made no checkpoint.
# The sizes and learning rates are a starting point, scaled up from `geister`, and are not tuned.
game: geister
device: cuda
total_steps: 1_000_000_000
checkpoint_every: 50_000_000
temperature: 0.5
opponent: pool
pool:
  share: 0.2 # the scripted players run on the CPU, so a larger share leaves the GPU waiting
  every: 50_000_000
  agents: [heuristic, runner, bluffer, searcher]
network:
  width: 768
  blocks: 4
  move_kinds: true
ppo:
  num_envs: 8192 # each step is one transfer to the GPU and back, so it should carry many games
  n_steps: 40
  batch_size: 16384
  keep: 0.5
  keep_by_lot: true
  muon_learning_rate: 0.008
  learning_rate: 0.0005
  gae_lambda: 0.75
  vf_coef: 7
  belief_coef: 0.2
  ent_coef: 0.05
  final_ent_coef: 0.02
evaluation:
  opponent: searcher
