import warnings

import pytest

from fantomes import FantomesError
from fantomes_training import shipped
from fantomes_training.config import load_config, stage_configs, stages_of
from fantomes_training.config.idle import warn_of_idle_keys
from running import train_tiny


def write(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.yaml").write_text(text)
    return folder / f"{name}.yaml"


def test_a_child_overrides_its_parents_section_by_section(tmp_path):
    child = write(
        tmp_path, parent="extends: demo\nppo: {gamma: 0.9, n_steps: 4}", child="extends: parent.yaml\nppo.n_steps: 8"
    )
    config = load_config(child, {"seed": 3})
    assert (config.minutes, config.ppo.keep, config.ppo.gamma, config.ppo.n_steps, config.seed) == (2, 0.25, 0.9, 8, 3)


def test_a_run_stores_the_merged_config(tmp_path):
    parent = write(tmp_path, parent="ppo: {gamma: 0.9}")
    run = train_tiny(tmp_path / "run", {"extends": str(parent)})
    parent.unlink()
    assert load_config(run).ppo.gamma == 0.9


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"b": "extends: a.yaml", "a": "extends: b.yaml"}, "in a circle: a.yaml extends b.yaml extends a.yaml"),
        ({"a": "extends: a.yaml"}, "in a circle: a.yaml extends a.yaml"),
        ({"a": "extends: gone.yaml"}, "a.yaml: extends: .*gone.yaml"),
        ({"a": "extends: dmeo"}, "a.yaml: extends: .*did you mean 'demo'"),
        ({"a": "extends: [demo, geister]"}, "a.yaml: extends: "),
    ],
)
def test_a_bad_parent_is_named(tmp_path, files, cause):
    with pytest.raises(FantomesError, match=cause):
        load_config(write(tmp_path, **files))


def test_an_override_holds_in_every_stage():
    stages = stage_configs(load_config("geister", {"total_steps": 5, "ppo.keep": 0.5}))
    assert {(stage.total_steps, stage.ppo.keep) for stage in stages} == {(5, 0.5)}


@pytest.mark.parametrize("name", shipped.configs())
def test_no_shipped_config_has_a_key_without_effect(name):
    config = load_config(name)
    with warnings.catch_warnings(action="error"):
        warn_of_idle_keys(stages_of(config), [])
