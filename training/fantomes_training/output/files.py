"""Files and folders that are never seen half written."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

PARTIAL = ".partial-"  # starts the name of whatever is still being written


def write_atomically(path: Path, data: bytes) -> None:
    """If it fails, an earlier file is intact, nothing else is left, and the error names `path`."""
    partial = path.with_name(PARTIAL + path.name[-100:])
    try:
        _write_durably(partial, data)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Create or replace a folder. Under its own name it is never seen half written."""
    partial, old = (folder.with_name(f"{PARTIAL}{kind}-{folder.name}") for kind in ("new", "old"))
    try:
        partial.mkdir(parents=True)
        for name, data in files.items():
            _write_durably(partial / name, data)
        if folder.exists():
            folder.rename(old)
        partial.rename(folder)
        _sync_folder(folder.parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)


def _write_durably(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    with suppress(PermissionError):  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
