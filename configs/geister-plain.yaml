# Geister by self-play in one stage, as a starting point for experiments. It takes a little over an hour on one core.
game: geister
total_steps: 200_000_000
checkpoint_every: 10_000_000
keep_checkpoints: 20
temperature: 0.5 # sample a little more greedily than in training
threads: 1
opponent: pool
pool:
  share: 0.15 # a few games against past copies and scripted players; the rest is self-play
  every: 10_000_000
  agents: [random, heuristic]
network:
  width: 320
ppo:
  n_steps: 64
  keep: 0.25 # learning only from the largest absolute advantages doubles the games played in a given time
  gae_lambda: 0.75
  vf_coef: 4
  belief_coef: 0.2
  ent_coef: 0.06
  final_ent_coef: 0.02
  set_up_ent_coef: 0.7
evaluation:
  games: 500
