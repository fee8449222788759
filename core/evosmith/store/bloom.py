"""Tells a new key from an old one without asking the database."""

_BITS = 25


class BloomFilter:
    """A Bloom filter of 4 MB. It may say that it has a key which it has not: one in 300, at a million keys."""

    def __init__(self) -> None:
        self._bytes = bytearray(2**_BITS // 8)

    def add(self, key: str) -> None:
        for bit in _bits(key):
            self._bytes[bit >> 3] |= 1 << (bit & 7)

    def may_have(self, key: str) -> bool:
        return all(self._bytes[bit >> 3] >> (bit & 7) & 1 for bit in _bits(key))


def _bits(key: str) -> tuple[int, int]:
    return hash(key) % 2**_BITS, (hash(key) >> _BITS) % 2**_BITS
