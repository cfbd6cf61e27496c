"""List and download files of the Hugging Face Hub, with a clear error for each refusal."""

import json
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import (
    HfApi,
    constants,
    errors,
    get_session,
    hf_hub_download,
    hf_hub_url,
    resolve_revision,
)
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

from toklab.core.errors import ToklabError
from toklab.core.files import read_json, write_file
from toklab.tokenizer.loading.rate_limits import seconds_to_wait, with_retries
from toklab.tokenizer.settings import Access

_ANSWER_SECONDS = 10
_READ_SECONDS = 30
_RANGE_BYTES = 4 * 2**20
_CHUNK_BYTES = 2**20
_SIGN_IN = "sign in with `hf auth login` or set HF_TOKEN"
_SIGN_IN_ON_PAGE = "sign in at the top of this page, or upload its files"


class Listing(NamedTuple):
    """The files of a repo at one commit."""

    repo: str
    commit: str
    sizes: Mapping[str, int | None]  # by path; None where the Hub was not asked
    access: Access
    online: bool

    @property
    def folder(self) -> Path:
        """Where the cache keeps them."""
        return _storage(self.repo, self.access) / "snapshots" / self.commit

    @property
    def headers(self) -> Path:
        """Where the starts of large files are kept. In `folder` they would pass for whole files."""
        return _storage(self.repo, self.access) / "headers" / self.commit

    @property
    def record(self) -> Path:
        """Where the names are kept, so that a cached subfolder cannot pass for the only one."""
        return _storage(self.repo, self.access) / "listings" / f"{self.commit}.json"


def list_files(repo: str, revision: str | None, access: Access) -> Listing:
    """What the repo holds; if the Hub cannot be reached, what the cache holds of it."""
    ask = partial(
        HfApi(token=access.token).model_info,
        repo,
        revision=revision,
        timeout=_ANSWER_SECONDS,
        files_metadata=access.max_bytes is not None,
    )
    with explained(repo, revision, access=access):
        # A cached copy answers at once. Without one, a rate limit is worth waiting for.
        cached = _cached(repo, revision, access)
        try:
            info = ask() if cached else with_retries(ask)
        except Exception as error:
            if cached and _is_outage(error):
                return cached
            raise
    sizes = {file.rfilename: file.size for file in info.siblings or ()}
    return Listing(repo, str(info.sha), sizes, access, online=True)


def fetch_files(listing: Listing, names: Sequence[str]) -> None:
    """Make sure that these files are in `listing.folder`."""
    repo, commit, sizes, access, online = listing
    if not online:
        if not all((listing.folder / name).is_file() for name in names):
            raise ToklabError(unreachable(repo))
        return
    with explained(repo, commit, access=access):
        _check_size(repo, commit, {name: sizes[name] for name in names}, access)
        for name in names:
            if not (listing.folder / name).is_file():
                _fetch(repo, name, commit, access)


def fetch_header(
    listing: Listing, name: str, header_of: Callable[[Iterator[bytes]], bytes]
) -> Path:
    """A file with the start of `name`: as much as `header_of` takes from its chunks."""
    whole, start = listing.folder / name, listing.headers / name
    if whole.is_file():
        return whole
    if not start.is_file():
        with (
            explained(listing.repo, listing.commit, name, listing.access),
            closing(_chunks(listing, name)) as new,
        ):
            write_file(start, header_of(new))
            listing.folder.mkdir(parents=True, exist_ok=True)  # `hf cache` expects it
    return start


def _chunks(listing: Listing, name: str) -> Generator[bytes, None, None]:
    """A file's bytes, asked for one range at a time, for as long as the caller takes them."""
    repo, commit, _, access, _ = listing
    url = hf_hub_url(repo, name, revision=commit)

    def open_range(start: int) -> Any:
        headers = build_hf_headers(token=access.token)
        headers["Range"] = f"bytes={start}-{start + _RANGE_BYTES - 1}"
        headers["Accept-Encoding"] = "identity"
        session = get_session()
        request = session.build_request("GET", url, headers=headers, timeout=_READ_SECONDS)
        response = session.send(request, stream=True, follow_redirects=True)
        if response.is_error and response.status_code != 416:
            with closing(response):
                hf_raise_for_status(response)
        return response

    position = 0
    while True:
        first = position
        with closing(with_retries(partial(open_range, first))) as response:
            if response.status_code == 416:  # the file ended with the last range
                return
            for chunk in response.iter_bytes(_CHUNK_BYTES):
                position += len(chunk)
                _check_size(repo, commit, {name: position}, access)
                yield chunk
        # A server that ignores ranges has sent the whole file.
        if response.status_code != 206 or position - first < _RANGE_BYTES:
            return


def download(repo: str, filename: str, revision: str | None = None, *, access: Access) -> Path:
    """One file of a repo."""
    with explained(repo, revision, filename, access):
        _check_size(repo, revision, {filename: None}, access)
        return _fetch(repo, filename, revision, access)


def _fetch(repo: str, name: str, revision: str | None, access: Access, **options: Any) -> Any:
    found = hf_hub_download(
        repo, name, revision=revision, token=access.token, cache_dir=access.cache_dir, **options
    )
    return found if options else Path(found)


def _check_size(
    repo: str, revision: str | None, sizes: dict[str, int | None], access: Access
) -> None:
    if access.max_bytes is None:
        return
    total = sum(
        size or _fetch(repo, name, revision, access, dry_run=True).file_size
        for name, size in sizes.items()
    )
    if total > access.max_bytes:
        raise ToklabError(
            f"The tokenizer files of {repo} are {total / 1e6:,.1f} MB, over the limit of "
            f"{access.max_bytes / 1e6:,.0f} MB here. Run toklab on your own machine to load it."
        )


def _storage(repo: str, access: Access) -> Path:
    cache = Path(access.cache_dir or constants.HF_HUB_CACHE)
    return cache / repo_folder_name(repo_id=repo, repo_type="model")


def remember(listing: Listing, revision: str | None) -> None:
    """Note the repo's files and which commit a branch meant, for use without a network."""
    if listing.online and not listing.record.is_file():
        with suppress(ToklabError):
            write_file(listing.record, json.dumps(list(listing.sizes)))
    ref = _storage(listing.repo, listing.access) / "refs" / (revision or "main")
    if revision != listing.commit:
        with suppress(OSError):
            if not ref.is_file() or ref.read_text() != listing.commit:
                ref.parent.mkdir(parents=True, exist_ok=True)
                ref.write_text(listing.commit)


def _cached(repo: str, revision: str | None, access: Access) -> Listing | None:
    try:
        resolved = resolve_revision(
            repo, revision=revision, cache_dir=access.cache_dir, local_files_only=True
        )
    except (errors.RevisionResolutionError, OSError):
        return None
    listing = Listing(repo, resolved.resolved, {}, access, online=False)
    with suppress(ToklabError):
        return listing._replace(sizes=dict.fromkeys(read_json(listing.record)))
    names = [  # another program filled the cache
        file.relative_to(folder).as_posix()
        for folder in (listing.folder, listing.headers)
        for file in folder.rglob("*")
        if file.is_file()
    ]
    return listing._replace(sizes=dict.fromkeys(names)) if names else None


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _is_outage(error: Exception) -> bool:
    """The Hub gave no verdict on the repo, so a cached copy may stand in."""
    if isinstance(error, errors.HFValidationError):
        return False
    status = _status(error)
    return status is None or status == 429 or status >= 500


@contextmanager
def explained(
    repo: str, revision: str | None, filename: str = "", access: Access | None = None
) -> Iterator[None]:
    """Turn a failure of the Hub's client into an error that says what to do."""
    is_visitor = access is not None and not access.local_files
    sign_in = _SIGN_IN_ON_PAGE if is_visitor else _SIGN_IN
    try:
        yield
    except ToklabError:
        raise
    except Exception as error:
        # The client reports a refusal as a missing local file, with the refusal as its cause.
        hidden = isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__
        raise ToklabError(_reason(hidden or error, repo, revision, filename, sign_in)) from error


def _reason(
    error: BaseException, repo: str, revision: str | None, filename: str, sign_in: str
) -> str:
    status = _status(error)
    if isinstance(error, errors.HFValidationError):
        return f"{repo!r} is not a file, a folder or a Hub id. Hub ids look like org/name."
    if isinstance(error, errors.GatedRepoError):
        return f"{repo} is gated. Accept its terms at {constants.ENDPOINT}/{repo}, then {sign_in}."
    unexplained = status == 404 and type(error) is errors.HfHubHTTPError
    if isinstance(error, errors.RevisionNotFoundError) or (unexplained and revision):
        return f"{repo} has no revision {revision!r}. Give a branch, tag or commit after the @."
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return f"{repo} has no file {filename or 'that it lists'}. Check the name."
    if isinstance(error, errors.RepositoryNotFoundError):
        if status == 401:
            return (
                f"{repo} is private or does not exist. Check the spelling; for a private repo, "
                f"{sign_in}."
            )
        return (
            f"{repo} was not found on the Hub. Check the spelling; if it is private, use a token "
            "that can read it."
        )
    if isinstance(error, errors.HfHubHTTPError) and status == 429:
        wait = seconds_to_wait(error.response.headers)
        pause = f"{wait:,} seconds" if wait else "a few minutes"
        return (
            f"The Hub is limiting requests (429), and {repo} is not cached. Wait {pause} and try "
            "again."
        )
    if status in (401, 403):
        return (
            f"The Hub refused access to {repo} ({status}). Check that your token is valid and may "
            "read it, and that your network allows it."
        )
    if status is not None:
        return f"The Hub answered {status} for {repo}, which is not cached. Try again later."
    if isinstance(error, OSError) and error.errno and error.filename:
        return (
            f"Cannot store {repo} in the cache: {error.strerror}. Set HF_HOME to a writable folder."
        )
    return unreachable(repo)


def unreachable(repo: str) -> str:
    why = "offline mode is on" if constants.HF_HUB_OFFLINE else "the Hub cannot be reached"
    return f"{repo} is not cached and {why}. Connect to the network, or load a local folder."
