"""What every network shares, and a network as an agent."""
