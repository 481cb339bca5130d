# Geister from random weights, in three stages. Made the checkpoint `geister`.
game: geister
total_steps: 70_000_000
checkpoint_every: 10_000_000
temperature: 0.5 # sample a little more greedily than in training
threads: 1
opponent: pool
pool:
  share: 0.15 # a few games against past copies and scripted players; the rest is self-play
  every: 10_000_000
  agents: [random, heuristic, runner, bluffer]
network:
  width: 320
  move_kinds: true
ppo:
  num_envs: 2048
  n_steps: 40
  batch_size: 4096
  keep: 0.25
  keep_by_lot: true
  muon_learning_rate: 0.008
  learning_rate: 0.0008
  gae_lambda: 0.75
  vf_coef: 7
  belief_coef: 0.2
  ent_coef: 0.05
  final_ent_coef: 0.02
  set_up_ent_coef: 0.5
evaluation:
  games: 0
stages:
  # Learn the game. Keeping only the largest absolute advantages is biased, but fastest at first.
  - ppo:
      keep_by_lot: false
      vf_coef: 4
      ent_coef: 0.06
      final_ent_coef: 0.04
      muon_learning_rate: 0.012
      learning_rate: 0.001
  # The main stage, with a few games against evolved styles.
  - total_steps: 130_000_000
    pool: {share: 0.2, styles: 0.25, agents: [heuristic, runner, bluffer]}
  # Fine-tune against the styles that exploit it.
  - total_steps: 20_000_000
    checkpoint_every: 2_000_000
    pool: {share: 0.7, styles: 0.6, whims: 1.0, every: 4_000_000, agents: [bluffer, runner, runner, heuristic]}
    ppo:
      n_steps: 32
      keep: 0.35
      muon_learning_rate: 0.003
      learning_rate: 0.0003
      ent_coef: 0.03
