import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fantomes.layout import Layout, Part, pack_bits


@pytest.mark.parametrize("kind", [np.int64, np.uint64])
@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    flags=st.lists(st.integers(1, 63), min_size=1, max_size=5),
    counters=st.integers(0, 20),
    games=st.sampled_from([1, 3]),
)
def test_parts_of_any_size_unpack_as_they_were_packed(kind, flags, counters, games):
    rng, parts = np.random.default_rng(0), [Part(f"flag{k}", (size,), "") for k, size in enumerate(flags)]
    layout = Layout(parts, [Part("counts", (counters,), "", 100)] if counters else [])
    expected = {part.name: rng.integers(part.high + 1, size=(games, part.size), dtype=np.int8) for part in layout.parts}
    words = [np.pad(expected["counts"], ((0, 0), (0, -counters % 8))).view(kind).T] if counters else []
    packed = layout.pack({part.name: pack_bits(expected[part.name]).astype(kind) for part in parts}, words)
    assert packed.flags.c_contiguous and packed.flags.writeable
    np.testing.assert_equal(layout.unpack(packed), expected)
    np.testing.assert_equal(
        layout.words(packed, *(p.name for p in parts)), [pack_bits(expected[p.name]) for p in parts]
    )
