"""The fuzzers' seeds, and the inputs with which they found faults."""

import pytest

from tests.fuzz.targets import TARGETS

FOUND = {
    "formula": [b"`b c`1", b"`a\nb`"],
    "state": [b"51", b"66", b"125", b"155", b"1193", b"1259", b"/\xb80"],
    "further": [b"35"],
    "result": [b"\x01\xc7\xa9\xa9\xa9"],
}


@pytest.mark.parametrize("name", TARGETS)
def test_every_input_is_read_or_refused_in_one_line(name):
    for data in [*TARGETS[name].seeds, *FOUND.get(name, [])]:
        TARGETS[name](data)
