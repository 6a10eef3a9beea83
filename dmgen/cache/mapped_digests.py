"""A script that writes the digests of a file's blocks: XXHASH_FOLDER PATH SIZE BLOCK_SIZE.

A memory map is read several times faster than a copy. But it kills the process if the file is cut short meanwhile, as
logs are, so it gets a process of its own.
"""

import mmap
import sys

_BLOCKS_PER_MAP = 16


def main(folder: str, path: str, size: int, block_size: int) -> None:
    sys.path.append(folder)
    from xxhash import xxh3_128_digest

    step = _BLOCKS_PER_MAP * block_size
    with open(path, "rb") as file:  # noqa: PTH123
        for start in range(0, size, step):
            view = memoryview(mmap.mmap(file.fileno(), min(step, size - start), access=mmap.ACCESS_READ, offset=start))
            digests = [xxh3_128_digest(view[at : at + block_size]) for at in range(0, len(view), block_size)]
            sys.stdout.buffer.write(b"".join(digests))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
