"""Build the large benchmark corpus from Debian's dictionaries, manuals and documentation.

Needs apt-get and dpkg-deb, and no privileges. No paragraph occurs twice in the result.
"""

import gzip
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

WORK = Path(__file__).parent / "work"
CORPUS = WORK / "debian-text.jsonl"
DOCUMENT_CHARACTERS = 4_000
# A blank line, a manual page's paragraph macro, or the headword of a WordNet entry.
BREAK = re.compile(r"\n\s*\n|\n\.[PTIL]P\b.*\n|\n(?=\S.*\n    (?:n|v|adj|adv) 1:)")

# Each package, the files to take from it, and the most to take in MB.
PACKAGES = {
    "dict-gcide": ("*.dict.dz", 20),
    "dict-wn": ("*.dict.dz", 10),
    "dict-foldoc": ("*.dict.dz", 6),
    "linux-doc-6.1": ("*.rst.gz", 20),
    "python3.11-doc": ("*.rst.txt", 10),
    "perl-doc": ("*.pod", 8),
    "manpages-de": ("*.[1-8].gz", 4),
    "manpages-fr": ("*.[1-8].gz", 3),
    "manpages-ru": ("*.[1-8].gz", 3),
    "manpages-ja": ("*.[1-8].gz", 3),
    "manpages-zh": ("*.[1-8].gz", 3),
}


def paragraphs(package: str, pattern: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "-qq", "download", package], cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "-x", next(Path(folder).glob("*.deb")), folder], check=True)
        for path in sorted(Path(folder).rglob(pattern)):
            if path.is_symlink():
                continue
            data = path.read_bytes()
            if path.suffix in (".gz", ".dz"):
                data = gzip.decompress(data)
            yield from BREAK.split(data.decode(errors="ignore"))


def documents(package: str, seen: set[str]) -> Iterator[str]:
    pattern, megabytes = PACKAGES[package]
    document, taken = "", 0
    for paragraph in paragraphs(package, pattern):
        if paragraph in seen or not paragraph.strip():
            continue
        seen.add(paragraph)
        document += paragraph + "\n\n"
        if len(document) >= DOCUMENT_CHARACTERS:
            yield document.rstrip()
            document, taken = "", taken + len(document.encode())
            if taken >= megabytes * 1_000_000:
                return


def build() -> Path:
    if CORPUS.exists():
        return CORPUS
    WORK.mkdir(exist_ok=True)
    draft = CORPUS.with_suffix(".draft")
    seen: set[str] = set()
    with draft.open("w", encoding="utf-8") as file:
        for package in PACKAGES:
            for text in documents(package, seen):
                file.write(json.dumps({"source": package, "text": text}, ensure_ascii=False) + "\n")
    return draft.rename(CORPUS)


if __name__ == "__main__":
    print(f"{build()}: {CORPUS.stat().st_size / 1e6:.1f} MB")
