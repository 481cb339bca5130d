"""The colours of the drawings. Every colour that means something has a shape or a letter beside it."""

Colour = tuple[int, int, int]

PAPER = (246, 241, 231)
SAND = (231, 222, 205)
STONE = (205, 193, 171)
WHITE = (255, 254, 250)
GREY = (108, 105, 116)
SLATE = (62, 62, 86)
INK = (33, 32, 48)
GOLD = (250, 200, 50)
AMBER = (214, 130, 10)
BLUE = (36, 116, 220)
RED = (226, 62, 54)
GREEN = (22, 146, 96)
YELLOW = (226, 168, 0)
MAGENTA = (200, 52, 158)


def mix(first: Colour, second: Colour, share: float) -> Colour:
    """`first`, moved a `share` of the way to `second`."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue
