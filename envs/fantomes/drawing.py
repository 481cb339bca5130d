"""What both games draw with. Only this module imports pygame, and `import fantomes` does not import it.

A point is a complex number: x to the right, y downwards, in pixels.
"""

import os
from collections.abc import Iterable
from io import BytesIO
from itertools import pairwise
from typing import Literal

import numpy as np

from fantomes.layout import Array

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # the banner would land among a command's results
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or an open window swallows SIGTERM

import pygame

Colour = tuple[int, int, int]

# Every colour that means something has a shape or a letter beside it.
PAPER = (246, 241, 231)
SAND = (231, 222, 205)
STONE = (205, 193, 171)
WHITE = (255, 254, 250)
GREY = (108, 105, 116)
SLATE = (62, 62, 86)
INK = (33, 32, 48)
GOLD = (250, 200, 50)
BLUE = (36, 116, 220)
RED = (226, 62, 54)

_SCALE = 3  # everything is drawn this much larger, then averaged down, which smooths its edges
_clock = pygame.time.Clock()


def mix(first: Colour, second: Colour, share: float) -> Colour:
    """`first`, moved a `share` of the way to `second`."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


def arc(centre: complex, radius: float, start: float = 0, end: float = 360, points: int = 40) -> Array:
    """Points on a circle. Angles are in degrees, clockwise from the top."""
    return centre - 1j * radius * np.exp(1j * np.radians(np.linspace(start, end, points)))


def _scaled(point: complex) -> tuple[int, int]:
    return round(point.real * _SCALE), round(point.imag * _SCALE)


class Pen:
    """A picture that is being drawn. A `size` is a complex number too: width and height."""

    def __init__(self, width: int, height: int) -> None:
        pygame.font.init()
        self._size = (width, height)
        self._fonts: dict[int, pygame.font.Font] = {}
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

    def ghost(self, centre: complex, height: float, body: Colour, edge: Colour = INK) -> None:
        """A sheet that flares to a wavy hem, with two eyes. Its belly is left free for a mark."""
        across = np.linspace(1, -1, 37)
        hem = 0.43 * across + 1j * (0.45 + 0.045 * np.cos(3 * np.pi * across))
        outline = np.concatenate([arc(-0.15j, 0.35, -86, 86, 24), [0.37 + 0.15j], hem, [-0.37 + 0.15j]])
        self.shape(centre + height * outline, body, edge, max(1.3, height / 32))
        for side in (-1, 1):
            eye = centre + height * (0.125 * side - 0.22j)
            self.box(eye, height * (0.1 + 0.16j), edge if sum(body) > 380 else WHITE, height * 0.05)

    def triangle(self, centre: complex, radius: float, colour: Colour) -> None:
        self.shape(arc(centre + 0.22j * radius, radius, 0, 240, 3), colour, colour, radius / 4)

    def heading(self, width: int, status: str, clock: str) -> None:
        """The line at the top of a drawing: whose turn it is, and how far the game has come."""
        self.text(status, 24 + 28j, 19, anchor="midleft")
        self.text(clock, width - 24 + 28j, 15, GREY, "midright")

    def pixels(self) -> Array:
        """(height, width, 3) uint8."""
        small = pygame.transform.smoothscale(self._surface, self._size)
        return np.ascontiguousarray(pygame.surfarray.array3d(small).swapaxes(0, 1))


def as_png(pixels: Array) -> bytes:
    file = BytesIO()
    pygame.image.save(pygame.surfarray.make_surface(pixels.swapaxes(0, 1)), file, "png")
    return file.getvalue()


def show(pixels: Array, title: str, fps: float) -> None:
    """Show (height, width, 3) pixels in the one window, at most `fps` times a second; with no display, off screen."""
    if not pygame.display.get_init():
        try:
            pygame.display.init()
        except pygame.error:
            os.environ["SDL_VIDEODRIVER"] = "dummy"
            pygame.display.init()
    image = pygame.surfarray.make_surface(pixels.swapaxes(0, 1))
    window = pygame.display.get_surface()
    if window is None or window.get_size() != image.get_size():
        window = pygame.display.set_mode(image.get_size())
    if any(event.type == pygame.QUIT for event in pygame.event.get()):
        pygame.display.iconify()  # the program that renders decides when to stop
    _clock.tick(fps)
    pygame.display.set_caption(title)
    window.blit(image, (0, 0))
    pygame.display.flip()


def close() -> None:
    pygame.display.quit()
