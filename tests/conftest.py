import os

import pytest
import torch

from running import train_tiny

torch.set_num_threads(1)
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def geister_run(tmp_path_factory):
    return train_tiny(tmp_path_factory.mktemp("geister") / "run", {"evaluation.games": 10})


@pytest.fixture(scope="session")
def ludicitude_run(tmp_path_factory):
    return train_tiny(tmp_path_factory.mktemp("ludicitude") / "run", {"game": "ludicitude"})
