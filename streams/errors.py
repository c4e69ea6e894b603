"""The error that a user can mend."""


class UserError(Exception):
    """A mistake in what the user gave. The message is one line that names the cause and, if it can, the cure."""
