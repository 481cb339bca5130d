"""The interfaces of other libraries, written once for any game."""
