import numpy as np
import pytest

from photonbench.photons.streams import philox, uniform

KNOWN_ANSWERS = [  # Random123's for Philox4x32-10: counter, key, result
    ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
    ((0xFFFFFFFF,) * 4, (0xFFFFFFFF,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
    (
        (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
        (0xA4093822, 0x299F31D0),
        (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
    ),
]


@pytest.mark.parametrize(("counter", "key", "words"), KNOWN_ANSWERS)
def test_philox_gives_its_known_answers(counter, key, words):
    assert philox(key[1] << 32 | key[0], counter[1] << 32 | counter[0], *counter[2:]).tolist() == list(words)


def test_arguments_broadcast():
    keys, ids = np.array([3, 2**63 + 1], np.uint64), np.array([2**40, 7], np.uint64)
    words = philox(keys, ids, 5, np.arange(3)[:, None])
    assert words.shape == (4, 3, 2)
    for block, photon in np.ndindex(3, 2):
        assert (words[:, block, photon] == philox(keys[photon], ids[photon], 5, block)).all()


def test_a_word_becomes_the_middle_of_one_of_2_to_the_23_bins():
    words = np.array([0, 255, 256, 511, 512, 2**31, 2**32 - 1], np.uint32)
    numbers = uniform(words)
    assert numbers.tolist() == [(word // 512 + 0.5) / 2**23 for word in words.tolist()]
    assert (numbers.astype(np.float32) == numbers).all()
