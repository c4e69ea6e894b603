import subprocess
import sys

import pytest


@pytest.mark.parametrize("body", ["fail(spec)", "threading.Thread(target=fail, args=(spec,)).start()"])
def test_a_readers_crash_shows_where_but_not_the_password(body):
    code = f"""
import sys, threading, streams.reader
from agent.daemon import processes
def fail(spec):
    raise OSError(f"cannot open {{spec.source}}")
streams.reader.run_reader = lambda spec: {body}
processes._read({{"camera": "1", "source": sys.stdin.read(), "endpoint": ""}})
"""
    result = subprocess.run([sys.executable, "-c", code], input="rtsp://a:hunter2@b/", capture_output=True, text=True)
    assert "OSError" in result.stderr
    assert "in fail" in result.stderr
    assert "hunter2" not in result.stderr
