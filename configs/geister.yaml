# Geister from random weights, in three stages. Made the checkpoint `geister`, with `--ranks 2` after the first stage.
game: geister
total_steps: 40_000_000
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
  magnet_coef: 0.2
  magnet_memory: 20
draw_reward: -0.5 # at 0, waiting costs nothing, so neither side takes the risk of an attack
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
      magnet_coef: 0
  # The main stage: self-play with the magnet, and games against a rival and a player that looks ahead.
  - total_steps: 200_000_000
    draw_reward: -0.7
    pool: {share: 0.3, every: 5_000_000, rivals: [self], agents: [heuristic, runner, bluffer, searcher]}
    ppo:
      batch_size: 2048
      magnet_memory: 10
      decay_share: 0.8
      ent_coef: 0.045
      final_ent_coef: 0.014
  # Fine-tune against the styles that exploit it.
  - total_steps: 14_000_000
    seed: 1
    checkpoint_every: 2_000_000
    draw_reward: -0.7
    pool: {share: 0.5, styles: 0.5, whims: 0.5, every: 4_000_000, agents: [bluffer, runner, heuristic, searcher]}
    ppo:
      n_steps: 32
      batch_size: 2048
      keep: 0.3
      magnet_memory: 10
      muon_learning_rate: 0.002
      learning_rate: 0.0002
      decay_share: 1
      ent_coef: 0.014
      final_ent_coef: 0.01
