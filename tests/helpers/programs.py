"""Outside programs that tests need."""

import os
import shutil

import pytest


def require(name):
    """The program's path. Without it the test is skipped, but in CI it fails."""
    if path := shutil.which(name):
        return path
    return unavailable(f"needs the program {name} on PATH")


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
