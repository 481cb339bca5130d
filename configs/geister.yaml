# Geister from random weights, in eight stages. Made the checkpoint `geister`, with `--ranks 2` in stages 2 to 6.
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
  # Self-play with the magnet, and games against a rival and a player that looks ahead.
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
  # Self-play again, with a larger batch and a lower entropy bonus, and with every kind of opponent in the pool.
  - total_steps: 280_000_000
    seed: 2
    draw_reward: -0.7
    pool:
      share: 0.36
      styles: 0.15
      whims: 0.3
      every: 5_000_000
      rivals: [self]
      agents: [random, heuristic, runner, bluffer, searcher]
    ppo:
      magnet_memory: 10
      muon_learning_rate: 0.005
      learning_rate: 0.0005
      decay_share: 1
      gae_lambda: 0.6
      ent_coef: 0.024
      final_ent_coef: 0.009
  # Meet strangers, since long self-play does not carry over to opponents with other conventions.
  - total_steps: 200_000_000
    seed: 3
    draw_reward: -0.7
    pool:
      share: 0.55
      strangers: 0.5
      stranger_steps: 7_000_000
      styles: 0.06
      size: 14
      every: 5_500_000
      rivals: [self]
      agents: [random, heuristic, runner, bluffer, searcher]
    ppo:
      num_envs: 4096
      n_steps: 32
      keep: 0.3
      magnet_memory: 10
      muon_learning_rate: 0.0035
      learning_rate: 0.00035
      decay_share: 1
      gae_lambda: 0.65
      ent_coef: 0.018
      final_ent_coef: 0.009
  # Fine-tune against the players that rush, bluff or look ahead, which were rare in the long stages.
  - total_steps: 16_000_000
    seed: 4
    draw_reward: -0.7
    pool:
      share: 0.55
      strangers: 0.15
      stranger_steps: 3_000_000
      styles: 0.12
      whims: 0.3
      every: 4_000_000
      agents: [runner, bluffer, searcher]
    ppo:
      n_steps: 32
      keep: 0.3
      magnet_memory: 10
      muon_learning_rate: 0.0012
      learning_rate: 0.00012
      decay_share: 1
      ent_coef: 0.01
      final_ent_coef: 0.009
  # Play a rival for nearly half of the games, with more entropy, to move away from the conventions of self-play.
  - total_steps: 20_000_000
    seed: 5
    draw_reward: -0.7
    pool: {share: 0.9, whims: 0.5, every: 4_000_000, rivals: [self], agents: [runner, heuristic, bluffer]}
    ppo:
      n_steps: 32
      batch_size: 2048
      keep: 0.35
      magnet_memory: 10
      muon_learning_rate: 0.002
      learning_rate: 0.0002
      decay_share: 0.3
      ent_coef: 0.03
      final_ent_coef: 0.03
  # Each stage has its own conventions, and their mean is stronger than any of them. A short stage fits its heads again.
  - total_steps: 1_000_000
    seed: 6
    init_from_stages: [3, 4, 5, 6, 7]
    draw_reward: -0.7
    pool: {share: 0.5, agents: [random, heuristic, runner, bluffer, searcher]}
    ppo:
      n_steps: 32
      keep: 0.3
      magnet_memory: 10
      muon_learning_rate: 0.0003
      learning_rate: 0.00003
      decay_share: 1
      ent_coef: 0.015
      final_ent_coef: 0.015
