"""Text from bytes that should be UTF-8, and in files from older Windows programs are not."""

import codecs


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("upright360.windows", _as_windows)


def as_text(data: bytes, encoding: str = "utf-8") -> str:
    return data.decode(encoding, "upright360.windows")
