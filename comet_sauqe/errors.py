"""The exception for errors that the user can correct."""


class SauqeError(Exception):
    """Invalid input or settings. Commands print the message without a traceback, and exit."""
