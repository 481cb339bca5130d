"""The one window of `render_mode="human"`. With no display, it draws off screen."""

import os

import pygame

from fantomes.layout import Array

_clock = pygame.time.Clock()


def show(pixels: Array, title: str, fps: float) -> None:
    """Show (height, width, 3) pixels, no sooner than 1 / `fps` seconds after the last ones."""
    if not pygame.display.get_init():
        try:
            pygame.display.init()
        except pygame.error:
            os.environ["SDL_VIDEODRIVER"] = "dummy"
            pygame.display.init()
    image, window = pygame.surfarray.make_surface(pixels.swapaxes(0, 1)), pygame.display.get_surface()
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
