"""The opponents of `opponent: pool`. Each is an `Opponent`, and the pool shares the games among them."""
