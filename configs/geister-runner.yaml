# The second stage, after `geister`. Run it on two ranks. `geister-long` goes on from it.
# The first stage learns from `heuristic` that a ghost rushing at it is red, and then loses to any blue that rushes.
game: geister
init_from: runs/geister
minutes: 16
checkpoint_every: 10_000_000
keep_checkpoints: 20
temperature: 0.5
threads: 1
opponent: pool
pool:
  share: 0.15
  every: 10_000_000
  agents: [runner, runner, random] # these two move without regard to colour, so they teach no false tell
network:
  width: 320
ppo:
  n_steps: 64
  keep: 0.25
  muon_learning_rate: 0.008
  learning_rate: 0.0008
  gae_lambda: 0.75
  vf_coef: 4
  belief_coef: 0.2
  ent_coef: 0.09
  final_ent_coef: 0.03
  set_up_ent_coef: 0.7
evaluation:
  opponent: runner
  games: 300
