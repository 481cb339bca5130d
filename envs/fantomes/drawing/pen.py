"""Anti-aliased shapes and text. A point is a complex number: x to the right, y downwards, in pixels."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

import numpy as np
import pygame

from fantomes.drawing.palette import INK, PAPER, Colour
from fantomes.layout import Array

_SCALE = 3  # everything is drawn this much larger, then averaged down


def arc(centre: complex, radius: float, start: float = 0, end: float = 360, points: int = 40) -> Array:
    """Points on a circle. Angles are in degrees, clockwise from the top."""
    on_circle: Array = centre - 1j * radius * np.exp(1j * np.radians(np.linspace(start, end, points)))
    return on_circle


def _scaled(point: complex) -> tuple[int, int]:
    return round(point.real * _SCALE), round(point.imag * _SCALE)


class Pen:
    def __init__(self, width: int, height: int) -> None:
        pygame.font.init()
        self._size, self._fonts = (width, height), dict[int, pygame.font.Font]()
        self._surface = pygame.Surface(_scaled(complex(width, height)), depth=32)
        self._surface.fill(PAPER)

    def disc(self, centre: complex, radius: float, colour: Colour) -> None:
        pygame.draw.circle(self._surface, colour, _scaled(centre), round(radius * _SCALE))

    def box(self, centre: complex, size: complex, colour: Colour, corner: float = 0) -> None:
        rectangle = pygame.Rect(_scaled(centre - size / 2), _scaled(size))
        pygame.draw.rect(self._surface, colour, rectangle, border_radius=round(corner * _SCALE))

    def shape(self, points: Iterable[complex], colour: Colour, edge: Colour | None = None, width: float = 2) -> None:
        corners = list(points)
        pygame.draw.polygon(self._surface, colour, [_scaled(point) for point in corners])
        if edge is not None:
            self.line([*corners, corners[0]], edge, width)

    def line(self, points: Iterable[complex], colour: Colour, width: float) -> None:
        """With round ends and joins, which pygame's own thick lines lack."""
        for start, end in pairwise(points):
            side = 0.5j * width * (end - start) / (abs(end - start) or 1)
            self.shape([start + side, end + side, end - side, start - side], colour)
            for point in (start, end):
                self.disc(point, width / 2, colour)

    def text(
        self,
        words: str,
        at: complex,
        size: float,
        colour: Colour = INK,
        anchor: Literal["center", "midleft", "midright"] = "center",
    ) -> None:
        height = round(size * 1.45 * _SCALE)  # pygame shrinks its built-in font by this factor
        if height not in self._fonts:
            self._fonts[height] = pygame.font.Font(None, height)
        image = self._fonts[height].render(words, True, colour)
        self._surface.blit(image, image.get_rect(**{anchor: _scaled(at + 0.05j * size)}))

    def pixels(self) -> Array:
        """(height, width, 3) uint8."""
        small = pygame.transform.smoothscale(self._surface, self._size)
        return np.ascontiguousarray(pygame.surfarray.array3d(small).swapaxes(0, 1))
