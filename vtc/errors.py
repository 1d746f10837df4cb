"""Defines the failures that end a command. A model's failure is a draw's status instead."""


class VtcError(Exception):
    """Ends a command with a message and no traceback."""

    exit_code = 1


class InputError(VtcError):
    """The user has to change a file or a setting."""

    exit_code = 2


class Unavailable(VtcError):
    """This machine lacks a toolchain that the job needs. A check reports it as skipped."""

    exit_code = 2


class ClusterUnfit(VtcError):
    """The cluster cannot be joined, or a worker is refused. That says nothing about the input."""

    exit_code = 2


class Incomplete(VtcError):
    """Our own machinery failed, so some results are missing. They are never stored as zeros."""


class MissingDraws(Incomplete):
    """Some of the draws that were read have an error or are missing."""


class CheckFailed(VtcError):
    """Something stored differs from what it should be."""
