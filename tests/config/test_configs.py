import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fantomes import FantomesError, make_game
from fantomes.documents import parse_yaml
from fantomes_training import shipped
from fantomes_training.config import load_config, parse_assignments
from running import train_tiny

BOARD = "# un plateau à moi\nblack: [12, 14, 16, 18]\nlinks:\n  - [12, 3]\n  - [14, 20]\n"
SAVED_AS = {
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "trailing spaces and tabs": lambda text: text.replace("\n", " \t\n").encode(),
}
VALID = "game: geister\nminutes: 1\n"


def read(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
    return load_config(tmp_path / "mine.yaml")


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_files_read_the_same_however_they_are_saved(tmp_path, save):
    path = tmp_path / "réglages d'été.yaml"
    for name, original in shipped.configs().items():
        path.write_bytes(save("# été\n" + original.read_text("utf-8")))
        assert load_config(path) == load_config(name)
    path.write_bytes(save(BOARD))
    assert make_game("ludicitude", board=path).board.links == ((3, 12), (14, 20))


@pytest.mark.parametrize("text", ["10_000_000", "1e7", "1E7", "1.0e+7", "10000000", "'10000000'", "010000000"])
def test_numbers_as_people_write_them(tmp_path, text):
    config = read(tmp_path, f"game: geister\ntotal_steps: {text}\nppo:\n  learning_rate: 1e-3\n  vf_coef: 1.500\n")
    assert (config.total_steps, config.ppo.learning_rate, config.ppo.vf_coef) == (10**7, 0.001, 1.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (VALID + "sede: 1", "unknown key 'sede'; did you mean 'seed'"),
        (VALID + "ppo:\n  gama: 1", "did you mean 'ppo.gamma'"),
        (VALID + "learning_rate: 1", "did you mean 'ppo.learning_rate'"),
        (VALID + "rules:\n  max_ply: 1", "rules.*did you mean 'max_plies'"),
        (VALID + "ppo:\n  gamma: 1\n  gamma: 0.5", "line 5: duplicate key 'ppo.gamma'"),
        (VALID + "ppo:\n  gamma: 0,99", "ppo.gamma: '0,99' has a comma"),
        (VALID + "ppo: {gamma: 0,99}", "decimal comma"),
        (VALID + "ppo:\n\tgamma: 1", "line 4, 'gamma: 1', has a tab"),
        (VALID + "ppo:\n  gamma: 1.5", "ppo.gamma: should be less than or equal to 1, not 1.5"),
        (VALID + "ppo:\n  gamma: nan", "ppo.gamma.*finite"),
        (VALID + "total_steps: 10.000", "total_steps: '10.000' is ambiguous"),
        (VALID + "seed: true", "seed: should be a number"),
        (VALID + "seed: !!python/object/apply:os.getpid []", "tag"),
        (VALID + "seed: 1 + 1", "seed: should be a valid integer"),
        (VALID + "format_version: 3\nnovelty: 1", "format 3 is newer"),
        (VALID + "role: pacman", "geister has none"),
        ("game: ludicitude\nminutes: 1\nrole: pacman", "needs a fixed opponent"),
        ("game: ludicitude\nminutes: 1\npool: {whims: 1}", "pool.whims is for geister"),
        ("game: geister", "a budget is required"),
        ("game: chess\nminutes: 1", "unknown game 'chess'"),
        ("minutes: 1", "'game' is required"),
        ("", "key: value"),
        ("#" * 300_000, "larger than the limit"),
        ("a: " + "[" * 50_000, "nested deeper"),
        ("a: &a [*a]", "nested deeper"),
        ("a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)), "aliases expanded"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_config_names_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(FantomesError, match=f"mine.yaml: .*{cause}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"ppo.num_envs": 10**7, "ppo.n_steps": 10**4}, "GiB of memory"),
        ({"network.width": 8192, "network.blocks": 64}, "GiB of memory"),
        ({"opponent": "os:getpid"}, "opponent: .*would run code"),
        ({"evaluation.opponent": "search:model.zip"}, "would run code"),
        ({"opponent": "heuristik"}, "did you mean 'heuristic'"),
        ({"device": "abacus"}, "device: 'abacus' is not available"),
        ({"seed": 1, "seed.x": 1}, "seed: should be a valid integer"),
        ({"game.y": 1}, "game: should be a valid string"),
    ],
)
def test_config_that_cannot_run_is_refused_before_anything_is_written(tmp_path, overrides, cause):
    with pytest.raises(FantomesError, match=cause):
        train_tiny(tmp_path / "run", overrides)
    assert not (tmp_path / "run").exists()


def test_board_is_found_beside_the_config_and_stored_in_the_run(tmp_path):
    (tmp_path / "plateau.yaml").write_text(BOARD, encoding="utf-8")
    config = read(tmp_path, "game: ludicitude\nminutes: 1\nrules:\n  board: plateau.yaml\n")
    run = train_tiny(tmp_path / "run", {"game": "ludicitude", "rules": config.rules})
    (tmp_path / "plateau.yaml").unlink()
    assert load_config(run).make_game().board.links == ((3, 12), (14, 20))


def test_overrides_read_like_config_values():
    config = load_config("demo", parse_assignments(["total_steps=1e6", "minutes=null", "rules.max_plies=1_000"]))
    assert (config.total_steps, config.minutes, config.rules["max_plies"]) == (10**6, None, 1000)


YAML_BITS = st.lists(st.sampled_from([*"[]{}:,-?&*!|>'\"#%@\t\n ", "a", "1", "1e99", "\\U", "\\x", "null", "\0", "é"]))


@pytest.mark.parametrize("kind", ["config", "board"])
@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    junk=st.binary() | st.text().map(str.encode) | YAML_BITS.map(lambda bits: "".join(bits).encode()), data=st.data()
)
def test_any_file_is_read_or_cleanly_refused(tmp_path_factory, kind, junk, data):
    original = (
        BOARD if kind == "board" else "game: ludicitude\nminutes: 1\nrules:\n  board: cross\nppo: {keep: 1}"
    ).encode()
    start, path = data.draw(st.integers(0, len(original))), tmp_path_factory.getbasetemp() / f"{kind}.yaml"
    path.write_bytes(original[:start] + junk + original[start + data.draw(st.sampled_from([0, 1, 5, 999])) :])
    try:
        game = make_game("ludicitude", board=path) if kind == "board" else load_config(path).make_game()
    except FantomesError as error:
        assert path.name in str(error)
        assert "\n" not in str(error)
    else:
        assert game.board.distance.max() < 15


def test_small_aliases_work():
    assert parse_yaml("a: &x [1, 2]\nb: *x", "text") == {"a": [1, 2], "b": [1, 2]}
