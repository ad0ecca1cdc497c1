import json
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from radbench import RadbenchError
from radbench.cli.main import main

ROOT = Path(__file__).parents[1]
TINY = {"hidden_size": 32, "layers": 1, "heads": 2, "batch_size": 16, "lr": 3e-3, "epochs": 2}
TINY_BACKBONE = {"backbone": "random:squeezenet1_1", "image_size": 64}


def refused(pattern):
    return pytest.raises(RadbenchError, match=pattern)


def cli(*words, code=0):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def command(*words):
    return [sys.executable, "-m", "radbench", *map(str, words)]


def in_subprocess(*words, **options):
    return subprocess.run(command(*words), capture_output=True, text=True, timeout=300, **options)


def as_flags(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_lines(name, rows):
    return write(name, "".join(json.dumps(row) + "\n" for row in rows))


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@contextmanager
def files_limited_to(size):
    """As on a full disk, a write past `size` bytes fails, in C++ and Rust libraries too."""
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
