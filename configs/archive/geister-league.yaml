# Toward `geister-classic`, stage 4 of 5. It needs six runs of `geister-sparring`.
# Self-play teaches only the learner's own habits; strangers teach it to play soundly against others.
extends: geister-long
init_from: runs/geister-long
total_steps: 2_000_000
checkpoint_every: 1_000_000
keep_checkpoints: 5
pool:
  share: 0.75
  every: 2_000_000
  whims: 1.5
  # The small agents rush their reds. Without opponents that also rush blues, it learns to let every runner pass.
  agents: [runs/sparring-1, runs/sparring-2, runs/sparring-3, runs/sparring-4, runs/sparring-5, runs/sparring-6,
           runner, runner, bluffer, random, random]
ppo:
  n_steps: 32
  muon_learning_rate: 0.003
  learning_rate: 0.0003
  ent_coef: 0.02
  final_ent_coef: 0.015
evaluation:
  games: 0
