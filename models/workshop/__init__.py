"""Trains, evaluates, quantises and exports gaitd's networks."""


class InputError(Exception):
    """A fault in what the user gave. The message names the cause and the remedy."""
