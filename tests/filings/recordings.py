"""The recorded filers, for the tests and the benchmarks."""

import lzma

APPLE = 320193


def recorded_filers(shared):
    paths = sorted((shared / "recorded/sec-filings/companyfacts").iterdir())
    return {int(path.name[3:13]): lzma.decompress(path.read_bytes()) for path in paths}


def recorded_file(shared, name):
    return lzma.decompress((shared / "recorded/sec-filings" / name).read_bytes())


def as_filer(body, was, cik):
    """The same facts under another CIK, which is the first thing in an answer."""
    return body.replace(f'"{was:010d}"'.encode(), str(was).encode(), 1).replace(str(was).encode(), str(cik).encode(), 1)
