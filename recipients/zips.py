"""Opens a zip that someone has given, within limits."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from recipients.errors import InputError

MAX_FILES_IN_ZIP = 1000


@contextmanager
def open_zip(
    name: str, data: bytes, max_bytes: int, used_bytes: int = 0
) -> Iterator[zipfile.ZipFile]:
    """Damage that shows while it is read is refused too."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if used_bytes + unpacked_bytes(archive) > max_bytes or len(members) > MAX_FILES_IN_ZIP:
                raise InputError(
                    f"{name} unpacks to more than the limit of "
                    f"{max_bytes // 2**20:,} MB or {MAX_FILES_IN_ZIP:,} files."
                )
            if any(member.flag_bits & 1 for member in members):
                raise InputError(f"{name} has a password. Unpack it first.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError) as error:
        raise InputError(f"{name} cannot be unpacked: {error}.") from None


def unpacked_bytes(archive: zipfile.ZipFile) -> int:
    """zipfile stops at the size that a member claims to have."""
    return sum(member.file_size for member in archive.infolist())
