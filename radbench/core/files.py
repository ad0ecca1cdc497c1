"""Writing that loses nothing: beside the target, then a rename."""

import errno
import glob
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from radbench.core.errors import RadbenchError
from radbench.core.progress import log

PathLike = str | os.PathLike[str]
_PARTIAL = ".partial-"
_IGNORE_ALL = "# This folder holds report text, which must not be shared.\n*\n"


def write_failure(target: PathLike, error: BaseException) -> RadbenchError:
    if is_disk_full(error):
        return RadbenchError(f"The disk is full, so {target} was not written. Free some space and run this again.")
    reason = getattr(error, "strerror", None) or type(error).__name__
    return RadbenchError(f"Cannot write {target}: {reason}. Choose a place that you can write to.")


def is_disk_full(error: BaseException) -> bool:
    # Libraries in C++ and Rust pass on the system's words, but not its error number.
    codes = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return getattr(error, "errno", None) in codes or any(os.strerror(code) in str(error) for code in codes)


@contextmanager
def writing(target: PathLike) -> Iterator[None]:
    """Turn a failure to write into a message."""
    try:
        yield
    except (RadbenchError, BrokenPipeError):
        raise
    except Exception as error:
        if isinstance(error, OSError) or is_disk_full(error):
            raise write_failure(target, error) from None
        raise


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    scratch = target.with_name(f".{target.name}{_PARTIAL}{os.getpid()}")
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        _sweep_abandoned(target)
        try:
            yield scratch
        finally:
            remove(scratch)


def _sweep_abandoned(target: Path) -> None:
    """Delete what a killed writer of this target left behind."""
    for leftover in target.parent.glob(f".{glob.escape(target.name)}{_PARTIAL}*"):
        process = leftover.name.rpartition("-")[2]
        if process.isdigit() and (int(process) == os.getpid() or not _is_running(int(process))):
            remove(leftover)


def _is_running(process: int) -> bool:
    if os.name != "posix":
        return True
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic_file(target: PathLike) -> Iterator[Path]:
    """Yield a path to fill. It takes the place of `target` only if the block ends well."""
    path = Path(target)
    if path.is_dir():
        raise RadbenchError(f"{target} is a folder. Name a file to write.")
    if path.exists() and not path.is_file():  # a pipe or a device must be written to, not replaced
        with writing(target):
            yield path
        return
    path = path.resolve() if path.is_symlink() else path
    with _scratch_beside(path) as scratch:
        yield scratch
        _flush(scratch)
        scratch.replace(path)


@contextmanager
def atomic_folder(target: PathLike) -> Iterator[Path]:
    """Yield a folder to fill. It takes the place of `target` only if the block ends well."""
    path = Path(target).resolve()
    if path.exists() and not path.is_dir():
        raise RadbenchError(f"{target} is a file. Name a folder to write.")
    with _scratch_beside(path) as scratch:
        scratch.mkdir()
        yield scratch
        replace_folder(scratch, path)


def replace_folder(source: Path, target: Path) -> None:
    """Move `source` to `target`, and delete what was there."""
    for file in source.rglob("*"):
        if file.is_file():
            _flush(file)
    if not target.exists():
        source.rename(target)
    elif _exchange(source, target):
        remove(source)
    else:
        previous = target.with_name(f".{target.name}.previous")
        remove(previous)
        target.rename(previous)
        source.rename(target)
        remove(previous)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system can, so that no moment has neither."""
    if sys.platform != "linux":
        return False
    import ctypes

    here, exchange = -100, 2  # AT_FDCWD and RENAME_EXCHANGE
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return rename is not None and rename(here, os.fsencode(first), here, os.fsencode(second), exchange) == 0


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def write_text(target: PathLike, text: str) -> None:
    with atomic_file(target) as path:
        path.write_text(text, encoding="utf-8", newline="")


def json_text(value: Any) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def write_json(target: PathLike, value: Any) -> None:
    write_text(target, json_text(value))


def write_json_lines(target: PathLike, rows: Iterable[Any]) -> None:
    with atomic_file(target) as path, path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def keep_out_of_git(folder: Path) -> None:
    """Create a folder for report text, with a `.gitignore` that hides all of it."""
    if not (folder / ".gitignore").exists():
        write_text(folder / ".gitignore", _IGNORE_ALL)


def keep_out_of_git_if_empty(folder: Path) -> None:
    """For a folder that the user chose: their own files must not vanish from git."""
    if not folder.exists() or not any(folder.iterdir()):
        keep_out_of_git(folder)


def is_marked_as_ours(folder: Path) -> bool:
    return (folder / ".gitignore").is_file() and (folder / ".gitignore").read_bytes() == _IGNORE_ALL.encode()


@contextmanager
def locked(target: PathLike, *, wait: bool = True) -> Iterator[None]:
    """Be the only writer of a folder. The system frees the lock when its process dies."""
    from filelock import FileLock, Timeout

    folder = Path(target)
    lock = FileLock(folder / ".lock")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            if not wait:
                raise RadbenchError(
                    f"Another radbench process is writing to {folder}. Wait for it, or choose another folder."
                ) from None
            log.info("Waiting for another radbench process that is writing to %s.", folder)
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def sha256_of(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: Any) -> str:
    """A short, stable name for JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def as_paths(paths: PathLike | Iterable[PathLike] | None) -> list[Path]:
    """None, one path or several."""
    if paths is None:
        return []
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def refuse_to_overwrite(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike]) -> None:
    sources = {Path(path).resolve() for path in inputs}
    for output in outputs:
        if output and Path(output).resolve() in sources:
            raise RadbenchError(f"{output} is also an input, and would be lost. Choose another name for the output.")
