"""Writes a database of one record for trivy, so that it needs no network. The file is in bbolt's format, version 2."""

import json
import struct
from pathlib import Path

PAGE = 4096
LEAF, META, FREELIST = 2, 4, 16
Bucket = dict[str, "Bucket | bytes"]


def page(number: int, kind: int, count: int = 0) -> bytes:
    return struct.pack("<QHHI", number, kind, count, 0)


def leaf(bucket: Bucket, number: int = 0) -> bytes:
    """A bucket inside it is stored inline: a header of zeros, and then its own page."""
    heads, body = b"", b""
    for at, (key, content) in enumerate(sorted(bucket.items())):
        value = content if isinstance(content, bytes) else bytes(16) + leaf(content)
        offset = 16 * (len(bucket) - at) + len(body)
        heads += struct.pack("<IIII", isinstance(content, dict), offset, len(key), len(value))
        body += key.encode() + value
    return page(number, LEAF, len(bucket)) + heads + body


def meta(number: int) -> bytes:
    """The root is page 3, the free list is page 2, and there are four pages. The checksum is FNV-1a."""
    fields = struct.pack("<IIIIQQQQQ", 0xED0CDAED, 2, PAGE, 0, 3, 0, 2, 4, number)
    checksum = 0xCBF29CE484222325
    for byte in fields:
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    return page(number, META) + fields + struct.pack("<Q", checksum)


def write(cache: Path, package: str, flaw: str) -> None:
    """The record matches every version of this Python package."""
    source = "pip::GitHub Security Advisory pip"
    root: Bucket = {
        source: {package: {flaw: json.dumps({"VulnerableVersions": ["<99"]}).encode()}},
        "vulnerability": {flaw: b"{}"},
        "data-source": {source: json.dumps({"ID": "ghsa"}).encode()},
    }
    (cache / "db").mkdir(parents=True)
    pages = [meta(0), meta(1), page(2, FREELIST), leaf(root, 3)]
    (cache / "db/trivy.db").write_bytes(b"".join(one.ljust(PAGE, b"\0") for one in pages))
    times = dict.fromkeys(["UpdatedAt", "DownloadedAt", "NextUpdate"], "2024-04-01T00:00:00Z")
    (cache / "db/metadata.json").write_text(json.dumps({"Version": 2, **times}))
