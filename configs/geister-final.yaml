# The last stage, after `geister-long`. It made the checkpoint `geister`.
# The third stage trusts tells so far that it takes four reds from `random` in one game of twenty.
# This one is short and slow, because more self-play would change its style and weaken it against others.
game: geister
init_from: runs/geister-long
total_steps: 2_500_000
checkpoint_every: 10_000_000
keep_checkpoints: 30
temperature: 0.5
threads: 1
opponent: pool
pool:
  share: 0.5
  every: 10_000_000
  agents: [random, random, random, heuristic, runner, bluffer]
network:
  width: 320
  move_kinds: true
ppo:
  num_envs: 2048
  n_steps: 40
  batch_size: 4096
  keep: 0.25
  keep_by_lot: true
  muon_learning_rate: 0.0005
  learning_rate: 0.00005
  decay_share: 1
  gae_lambda: 0.75
  vf_coef: 7
  belief_coef: 0.2
  ent_coef: 0.02
  final_ent_coef: 0.02
  set_up_ent_coef: 0.5
evaluation:
  games: 200
