"""Resumable downloads of public data sets, verified against pinned checksums."""

import hashlib
import logging
from collections.abc import Mapping
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import replace_atomically

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 30
_MAX_ATTEMPTS = 3
_MAX_FILE_BYTES = 20_000_000  # the largest file of a data set here is under 2 MB
_BLOCK_BYTES = 65_536
# In the format of sha256sum.
_MLQE_PE_CHECKSUMS = """
219cdfd4e1d89d47e6136651af5136e3942ee93b4c9c44354b232baa18c75731  train/en-de-train.tar.gz
9aee7f258d9a7050a6f46851ff37c6cfe4efd074a57fd692af832f2d8c864d5c  train/en-zh-train.tar.gz
8f9e753795bbe017ca080d8684c13c9d711a6b287c28943b707d52912a2abc13  train/et-en-train.tar.gz
3b368d3b2ef441ff562fcb10f738dc86f0ff39281fbec5a1f85f4483f5a6d6c4  train/ne-en-train.tar.gz
6ee883ef9544eb19522a480301c16ad16ffe3dd6d2fcb5c618ce8830ac0121dc  train/ro-en-train.tar.gz
d846596ecd75d642b31935c1369534372896297f8b55a5d9554dc5ac76fb8cd0  train/ru-en-train.tar.gz
20ea3123b76f2d5ad6ded3bdd44166df1a9a65aba878ee6c3e860116a0159129  train/si-en-train.tar.gz
7ca5e97c00e9733ba97aa70ca03c1ac9840ececcc4a09900262027912d432c4c  dev/en-de-dev.tar.gz
85b266c54c5770487f9213293bf871f1d6cfba31df9994fede78252af267b775  dev/en-zh-dev.tar.gz
6496d8ec47a4691d22fcc9d925f99459a7637bb20d88a3a948bf071cd574c786  dev/et-en-dev.tar.gz
61f98d3ceb89ff63c763ec50a7c3fa4cece0abf5d3b849f0fb765fdce0ec9a6e  dev/ne-en-dev.tar.gz
98efed3b997d7e0392a2993cd2b521216eed922a987ae18caa6dc646c035f681  dev/ro-en-dev.tar.gz
b7e8cf099c5be0fa10d92d6ff544c4954265a03fad97bcec5e7415b919ffab18  dev/ru-en-dev.tar.gz
7f9dc18da2b95c2b1a4e0f3d9aa223d5e4bf7d026ea64e8da70f7b8a786ba1c1  dev/si-en-dev.tar.gz
78d136444c9e50c189c35dc898c4b9580ccd057121bc3349cb3df5f56a943457  test/en-de-test.tar.gz
31dad3bdaa3fd051e310202c188386d4dae53d78244fe750f3a48f3ab513d296  test/en-zh-test.tar.gz
e3e3f0da0e690b5a33d5c24fb60d7ddc7cc3eddf70a3d4f833db44d6875a45c0  test/et-en-test.tar.gz
8f08178585e513cee184b22f533e9ccd0031387729e47285c391755b3da8aebe  test/ne-en-test.tar.gz
01ec2fe1c832c49f8bb7fb6e2710afc6353913f35d129b43d73eabf517078126  test/ro-en-test.tar.gz
72f40616a51d21926c4e968420bcd28281486c9eb2df41498a5a5de3e3321789  test/ru-en-test.tar.gz
d8c412515be99b2f8ad3f39db6586b655485e055b47e15f816a9d19251f72b7c  test/si-en-test.tar.gz
"""


class Dataset(NamedTuple):
    """A set of files under one URL."""

    base_url: str
    digests: Mapping[str, str]  # SHA-256, by path relative to `base_url`
    credit: str


DATASETS = {
    "mlqe-pe": Dataset(
        "https://raw.githubusercontent.com/sheffieldnlp/mlqe-pe/2a670a11/data/post-editing",
        {path: digest for digest, path in map(str.split, _MLQE_PE_CHECKSUMS.strip().split("\n"))},
        "MLQE-PE is by Fomicheva et al. (2020), under CC0.",
    )
}


def download_file(url: str, path: Path, digest: str) -> None:
    """Download `url` to `path`, unless `path` already has the SHA-256 `digest`.

    Received bytes accumulate in a hidden `.part` file beside `path`, from which a later call
    resumes. `path` is written only after the digest is verified.

    Raises:
        SauqeError: If the server returns an error or other content, or stays unreachable.
    """
    if path.exists():
        if _compute_digest(path.read_bytes()) == digest:
            return
        logger.warning("%s does not match its checksum, and will be replaced.", path)
    logger.info("Downloading %s.", url)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_name(f".{path.name}.part")
    for _ in range(_MAX_ATTEMPTS):
        offset = partial_path.stat().st_size if partial_path.exists() else 0
        if error := _receive_bytes(url, partial_path, offset):
            cause = f"{error}; run the command again to resume"
            continue
        content = partial_path.read_bytes()
        if (actual_digest := _compute_digest(content)) == digest:
            with replace_atomically(path) as temporary_path:
                temporary_path.write_bytes(content)
            partial_path.unlink(missing_ok=True)
            return
        partial_path.unlink(missing_ok=True)
        cause = f"its SHA-256 checksum is {actual_digest}, but {digest} is expected"
        if not offset:  # otherwise the partial file may have been corrupt
            break
    raise SauqeError(f"cannot download {url}: {cause}")


def _receive_bytes(url: str, partial_path: Path, offset: int) -> str | None:
    """Append the content from `offset` on. Return the cause of a failure that can be retried."""
    request = Request(url, headers={"Range": f"bytes={offset}-"} if offset else {})
    try:
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            is_resumed = response.status == HTTPStatus.PARTIAL_CONTENT
            with partial_path.open("ab" if is_resumed else "wb") as stream:
                while block := response.read1(_BLOCK_BYTES):
                    stream.write(block)
                    if stream.tell() > _MAX_FILE_BYTES:
                        return None  # the checksum rejects it
            return "the connection closed early" if response.length else None
    except HTTPError as error:
        error.close()
        if offset and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return None  # the partial file is complete
        if error.code < HTTPStatus.INTERNAL_SERVER_ERROR:
            raise SauqeError(f"cannot download {url}: {error}") from None
        return str(error)
    except (OSError, HTTPException, UnicodeError) as error:
        return str(getattr(error, "reason", error))


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
