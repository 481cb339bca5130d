"""A user's networks, in a file of their own."""

from torch import nn


class Net(nn.Module):
    def __init__(self, observation_size, num_actions, channels=4):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, channels, 3), nn.BatchNorm2d(channels), nn.ReLU(), nn.Flatten())
        self.policy, self.value = nn.Linear(16 * channels, num_actions), nn.Linear(16 * channels, 1)

    def forward(self, observations):
        hidden = self.body(observations[:, :108].reshape(-1, 3, 6, 6))
        return self.policy(hidden), self.value(hidden)


def wide(observation_size, num_actions):
    return Net(observation_size, num_actions, 8)


class Recurrent(nn.Module):
    memory_size = 16

    def __init__(self, observation_size, num_actions):
        super().__init__()
        self.cell = nn.GRUCell(observation_size, self.memory_size)
        self.policy, self.value = nn.Linear(self.memory_size, num_actions), nn.Linear(self.memory_size, 1)

    def forward(self, observations, state):
        state = self.cell(observations, state)
        return self.policy(state), self.value(state), state
