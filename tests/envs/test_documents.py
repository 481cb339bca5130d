"""Text is read as it was saved."""

import pytest

from fantomes import FantomesError
from fantomes.documents import decode, parse_yaml


@pytest.mark.parametrize("text", ["extends: λ0.8.yaml\n", "a: é", "name: 幽霊\n", "x: ß ×"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_is_read_as_itself(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_windows_1252_is_the_last_resort():
    assert decode("fantôme à 5 €".encode("cp1252")) == "fantôme à 5 €"


@pytest.mark.parametrize(
    "data",
    ["runs/für".encode("cp850"), "幽霊、".encode("shift-jis"), b"\xef\xbb\xbfcaf\xe9", "cut".encode("utf-16")[:-1]],
)
def test_text_in_no_known_encoding_is_refused(data):
    with pytest.raises(FantomesError, match="save it as UTF-8"):
        decode(data)


def test_a_picture_is_no_text():
    with pytest.raises(FantomesError, match="not a text file"):
        decode(b"GIF89a\x01\x00\x01\x00")


def test_a_value_that_could_be_a_name_keeps_its_text():
    values = parse_yaml("[001, 1e-3, 2024-01-01, 0x10]", "text")
    assert values == [1, 0.001, "2024-01-01", "0x10"]
    assert [value.text for value in values[:2]] == ["001", "1e-3"]
