# What earlier releases meant by our names. Only `migrations.py` reads this, and nothing in it ever changes.

# The weights behind each shipped name, for the runs that did not record them.
weights:
  4cbd1f9:
    geister: "e975aedaaf2ee671"
    geister-wary: "b0a2034ca24c6bf8"
    ghosts: "6356888d17ab11fe"
    ghosts-fog: "68bdf0f7522ce1ad"
    ghosts-teleport: "a8931d106959ab37"
    ghosts-trap: "d9d961ab1b9f4785"
    pacman: "6356888d17ab11fe"
    pacman-fog: "68bdf0f7522ce1ad"
    pacman-teleport: "a8931d106959ab37"
    pacman-trap: "d9d961ab1b9f4785"
  e35f9af:
    geister: "720cb68ffc86b694"
    geister-wary: "b0a2034ca24c6bf8"
    ghosts: "6356888d17ab11fe"
    ghosts-cross: "67650159be8de3b6"
    ghosts-fog: "68bdf0f7522ce1ad"
    ghosts-hard: "b7690cfa3242c5c8"
    ghosts-teleport: "9886f93716818e2e"
    ghosts-trap: "d9d961ab1b9f4785"
    pacman: "6356888d17ab11fe"
    pacman-cross: "67650159be8de3b6"
    pacman-fog: "68bdf0f7522ce1ad"
    pacman-hard: "b7690cfa3242c5c8"
    pacman-teleport: "9886f93716818e2e"
    pacman-trap: "d9d961ab1b9f4785"

# Every config of format 1 that a release stored has all of these keys under `ppo`.
stored_ppo_keys: [num_envs, n_steps, batch_size, n_epochs, keep, learning_rate, muon_learning_rate, weight_decay,
  decay_share, gamma, gae_lambda, clip_range, ent_coef, final_ent_coef, set_up_ent_coef, vf_coef, belief_coef, max_grad_norm]

# Configs that no longer ship, for the stored configs that extend them.
configs:
  geister-best:
    game: geister
    total_steps: 70000000
    checkpoint_every: 10000000
    temperature: 0.5
    threads: 1
    opponent: pool
    pool:
      share: 0.15
      every: 10000000
      agents: [random, heuristic, runner, bluffer]
    network: {width: 320, move_kinds: true}
    ppo: {num_envs: 2048, n_steps: 40, batch_size: 4096, keep: 0.25, keep_by_lot: true, muon_learning_rate: 0.008,
      learning_rate: 0.0008, gae_lambda: 0.75, vf_coef: 7, belief_coef: 0.2, ent_coef: 0.05, final_ent_coef: 0.02,
      set_up_ent_coef: 0.5}
    evaluation: {games: 0}
    stages:
      - ppo: {keep_by_lot: false, vf_coef: 4, ent_coef: 0.06, final_ent_coef: 0.04, muon_learning_rate: 0.012, learning_rate: 0.001}
      - total_steps: 130000000
        pool: {share: 0.2, styles: 0.25, agents: [heuristic, runner, bluffer]}
      - total_steps: 20000000
        checkpoint_every: 2000000
        pool: {share: 0.7, styles: 0.6, whims: 1.0, every: 4000000, agents: [bluffer, runner, runner, heuristic]}
        ppo: {n_steps: 32, keep: 0.35, muon_learning_rate: 0.003, learning_rate: 0.0003, ent_coef: 0.03}
  geister-league:
    extends: geister-long
    init_from: runs/geister-long
    total_steps: 2000000
    checkpoint_every: 1000000
    keep_checkpoints: 5
    pool:
      share: 0.75
      every: 2000000
      whims: 1.5
      agents: [runs/sparring-1, runs/sparring-2, runs/sparring-3, runs/sparring-4, runs/sparring-5, runs/sparring-6,
        runner, runner, bluffer, random, random]
    ppo: {n_steps: 32, muon_learning_rate: 0.003, learning_rate: 0.0003, ent_coef: 0.02, final_ent_coef: 0.015}
    evaluation: {games: 0}
  geister-long:
    extends: geister-plain
    init_from: runs/geister-runner
    keep_checkpoints: 30
    pool:
      share: 0.14
      agents: [heuristic, runner, bluffer]
    network: {move_kinds: true}
    ppo: {num_envs: 2048, n_steps: 40, batch_size: 4096, keep_by_lot: true, muon_learning_rate: 0.008, learning_rate: 0.0008,
      vf_coef: 7, ent_coef: 0.05, set_up_ent_coef: 0.5}
    evaluation: {games: 200}
  geister-novice:
    extends: geister-sparring
    opponent: runs/geister-rivals
    total_steps: 1500000
    checkpoint_every: 250000
    network: {history: true}
    ppo: {num_envs: 512, batch_size: 1024, decay_share: 0, set_up_ent_coef: 0.1}
    evaluation: {opponent: runs/geister-rivals, games: 300}
  geister-practice:
    extends: geister-rivals
    init_from: runs/geister-rivals
    total_steps: 13000000
    checkpoint_every: 1300000
    hunch: 1.4
    pool:
      every: 1300000
      practice: 1300000
      rivals: [runs/novice, runs/novice, runs/novice, runs/novice, runs/novice]
      agents: [runs/sparring-1, runs/sparring-2, runs/sparring-3, runs/sparring-4, runs/sparring-5, runs/sparring-6,
        runs/geister, runs/geister-runner, runs/geister-long, runs/exploit, runs/exploit-2, runner, heuristic, random]
    ppo: {final_ent_coef: 0.02}
  geister-rival:
    extends: geister-sparring
    init_from: runs/sparring-7
    opponent: runs/geister-league
    total_steps: 1500000
    checkpoint_every: 500000
    evaluation: {opponent: runs/geister-league, games: 500}
  geister-rivals:
    extends: geister-league
    init_from: runs/geister-league
    total_steps: 20000000
    checkpoint_every: 2000000
    keep_checkpoints: 15
    pool:
      share: 0.8
      every: 4000000
      rivals: [runs/rival-7, runs/rival-8, runs/exploit]
      agents: [runs/sparring-1, runs/sparring-2, runs/sparring-3, runs/sparring-4, runs/sparring-5, runs/sparring-6,
        runs/geister, runs/geister-runner, runs/geister-long, runner, heuristic, random]
    ppo: {ent_coef: 0.03}
  geister-runner:
    extends: geister-plain
    init_from: runs/geister
    total_steps: null
    minutes: 16
    pool:
      agents: [runner, runner, random]
    ppo: {muon_learning_rate: 0.008, learning_rate: 0.0008, ent_coef: 0.09, final_ent_coef: 0.03}
    evaluation: {opponent: runner, games: 300}
  geister-sparring:
    game: geister
    total_steps: 5000000
    checkpoint_every: 1000000
    temperature: 0.5
    threads: 1
    network: {width: 96, blocks: 1, history: false, move_kinds: true}
    ppo: {keep: 0.25, learning_rate: 0.002, muon_learning_rate: 0.02, vf_coef: 4}
    evaluation: {games: 0}
  geister-styles:
    game: geister
    init_from: geister-classic
    total_steps: 15000000
    checkpoint_every: 1000000
    temperature: 0.5
    threads: 1
    opponent: pool
    pool:
      share: 0.8
      styles: 0.65
      whims: 1.0
      agents: [geister-classic, bluffer, runner, runner, heuristic]
    network: {width: 320, move_kinds: true}
    ppo: {num_envs: 2048, keep: 0.35, keep_by_lot: true, muon_learning_rate: 0.003, learning_rate: 0.0003, gae_lambda: 0.75,
      vf_coef: 7, belief_coef: 0.2, ent_coef: 0.03, final_ent_coef: 0.02}
    evaluation: {games: 0}
  ludicitude-cross:
    extends: ludicitude-solver
    rules: {board: cross}
    stages:
      - total_steps: 10000000
      - total_steps: 10000000
        seed: 1
        ppo: {muon_learning_rate: 0.004, learning_rate: 0.0003, ent_coef: 0.05}
  ludicitude-cross-best:
    extends: ludicitude-solver
    rules: {board: cross}
    total_steps: 10000000
  ludicitude-hard:
    extends: ludicitude-pool
    rules: {target: 3}
    total_steps: 8000000
    threads: 1
  ludicitude-hard-best:
    extends: ludicitude-pool
    rules: {target: 3}
    total_steps: 8000000
    threads: 1
  ludicitude-teleport-best:
    extends: ludicitude-solver
    rules: {teleport: true}
    total_steps: 8000000
