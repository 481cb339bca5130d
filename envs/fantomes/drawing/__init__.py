"""What both games draw with. Only this package imports pygame, and `import fantomes` does not import it."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # the banner would land among a command's results
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or an open window swallows SIGTERM
