"""Lists as users type them, and counts as messages give them."""


def split_list(text: str) -> list[str]:
    """The items between commas or spaces."""
    return text.replace(",", " ").split()


def counted(count: int, noun: str) -> str:
    """Such as "1 photon" and "1,000 photons"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
