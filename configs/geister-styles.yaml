# Geister: `geister-classic` goes on against scripted styles that evolve to beat it, for a quarter of an hour.
game: geister
init_from: geister-classic
total_steps: 15_000_000
checkpoint_every: 1_000_000
temperature: 0.5
threads: 1
opponent: pool
pool:
  share: 0.8
  styles: 0.65
  whims: 1.0
  agents: [geister-classic, bluffer, runner, runner, heuristic] # so that it does not forget how to meet these
network:
  width: 320
  move_kinds: true
ppo:
  num_envs: 2048
  keep: 0.35
  keep_by_lot: true
  muon_learning_rate: 0.003
  learning_rate: 0.0003
  gae_lambda: 0.75
  vf_coef: 7
  belief_coef: 0.2
  ent_coef: 0.03
  final_ent_coef: 0.02
evaluation:
  games: 0
