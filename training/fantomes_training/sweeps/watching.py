"""Following a run of a sweep from inside, and stopping it when it is pruned."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter

from fantomes_training.agents.checkpoint import stage_number
from fantomes_training.config import Config, stage_configs


class Pruned(Exception):
    """Raised after the evaluation that decided it has been logged, and saved if it was a checkpoint's."""


class Watcher(BaseCallback, KVWriter):
    """Reads each row of metrics. `tell` gets the share of the budget spent and any score, and says whether to stop."""

    def __init__(self, config: Config, tell: Callable[[float, float | None], bool]) -> None:
        super().__init__()
        self._config, self._stages, self._tell, self._pruned = config, stage_configs(config), tell, False

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        done = stage_number(Path(str(self.logger.dir))) - 1 if self._stages else 0
        stages = self._stages or [self._config]
        share = (done + stages[done].spent(step, key_values["time/seconds"])) / len(stages)
        self._pruned = self._tell(share, key_values.get("eval/score"))

    def close(self) -> None:
        pass

    def _on_training_start(self) -> None:
        self.logger.output_formats.append(self)

    def _on_rollout_start(self) -> None:
        if self._pruned:
            raise Pruned

    def _on_step(self) -> bool:
        return True
