"""Changes to the store that either happen whole or leave no trace. Readers take no lock."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tvnn.errors import UnavailableError
from tvnn.messages import option

LOCK_SECONDS = 600


@contextmanager
def writing(root: Path) -> Iterator[Path]:
    """Holds the store's one write lock, and yields an unused path on the store's volume.

    The system frees the lock when its holder dies, so whatever the next holder finds in the
    staging folder was left by a writer that was killed.
    """
    from filelock import FileLock, Timeout  # Slow to import, and readers have no use for it.

    staging = root / ".staging"
    try:
        staging.mkdir(parents=True, exist_ok=True)
        with FileLock(root / ".lock", timeout=LOCK_SECONDS):
            clear(staging)
            try:
                yield staging / uuid.uuid4().hex
            finally:
                clear(staging)
    except Timeout as error:
        raise UnavailableError(
            f"Another process has been writing to the store for {LOCK_SECONDS} s. "
            "Let it finish or stop it, then try again.",
            code="store_busy",
        ) from error
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Free some space" if full else "Check that it is a folder that you may write to"
        raise UnavailableError(
            f"Cannot write to the store {root}: {error.strerror or error}. {fix}, "
            "or choose another with " + option("store") + ".",
            code="store_full" if full else "store_not_writable",
        ) from error


def clear(staging: Path) -> None:
    for leftover in list(staging.iterdir()):
        # Renamed first: on a volume whose locks do not reach other machines this could be a live
        # writer's folder, and that writer must fail rather than publish half of it.
        shutil.rmtree(leftover.rename(staging / uuid.uuid4().hex), ignore_errors=True)


def move_in(staged: Path, target: Path) -> None:
    """Flushes a finished folder to the disk, then gives it its public name in one step."""
    # Some writers make files that only their owner can read, and replicas run as other users.
    mode = staged.stat().st_mode & 0o666
    for path in staged.rglob("*"):
        if path.is_file():
            path.chmod(mode)
        flush(path)
    flush(staged)
    target.parent.mkdir(parents=True, exist_ok=True)
    staged.rename(target)
    for folder in target.parents[:3]:
        flush(folder)


def flush(path: Path) -> None:
    if os.name != "posix" and path.is_dir():
        return  # Windows cannot open a folder.
    descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def entries(folder: Path) -> list[str]:
    """The names in a folder, which need not exist yet."""
    try:
        return [path.name for path in folder.iterdir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise UnavailableError(
            f"Cannot read the store: {error.strerror}. Check its volume and its permissions.",
            code="store_not_readable",
        ) from error
