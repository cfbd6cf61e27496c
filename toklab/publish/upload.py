"""Look at a Hub repo, plan one commit to it, and make that commit."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from toklab.core.errors import ToklabError, native_failures, notice
from toklab.core.files import OVERWRITE
from toklab.core.messages import Message, Option
from toklab.publish.failures import NEW_TOKEN, explain, explain_card
from toklab.tokenizer.loading import hub
from toklab.tokenizer.settings import Access

Kind = Literal["model", "space"]

_LARGEST_CONFIG = 20_000_000
_CREATE_PR = Option("create_pr", python="create_pr=True")
_PUBLIC = Option("public", python="private=False")
_HUB_TOKEN = re.compile(r"hf_[A-Za-z0-9_.-]{24,}")


class NoTokenError(ToklabError):
    """Nobody is signed in. A dry run goes on without the Hub."""


@dataclass(frozen=True)
class Plan:
    """What one commit would do to a repo. `private` is the visibility that it really has."""

    files: Mapping[str, Path]
    replaced: tuple[str, ...]
    removed: tuple[str, ...]
    private: bool
    asked_private: bool


def redacted(text: str, token: object = None) -> str:
    """`text` without `token`, or anything else that looks like a Hub token."""
    if isinstance(token, str) and len(token.strip()) > 7:
        text = text.replace(token.strip(), "[token]")
    return _HUB_TOKEN.sub("[token]", text)


def check_repo_id(repo_id: str) -> None:
    from huggingface_hub.utils import validate_repo_id

    if _HUB_TOKEN.search(str(repo_id)):
        raise ToklabError("The repo id looks like an access token. Name a repo, as in user/name.")
    try:
        validate_repo_id(repo_id or "/")
    except ValueError:
        raise ToklabError(
            f"{repo_id!r} is not a repo id. Write user/name, with at most 96 letters, digits, "
            "dots, hyphens and underscores in the name."
        ) from None


class Destination:
    """A repo as it stands on the Hub. Nothing is created or changed before `commit`.

    `token` is used alone if it is a string, None is this machine's sign-in, and False is nobody.
    """

    def __init__(self, repo_id: str, kind: Kind, token: str | bool | None) -> None:
        from huggingface_hub import HfApi
        from huggingface_hub.errors import RepositoryNotFoundError

        from toklab.tokenizer.loading.rate_limits import with_retries

        check_repo_id(repo_id)
        self.repo_id, self._kind, self._token = repo_id, kind, _credential(token)
        self._api = HfApi(token=self._token)
        self._info: Any = None
        with self._explained():
            if "/" not in repo_id:
                self.repo_id = f"{with_retries(self._api.whoami)['name']}/{repo_id}"
            look = partial(self._api.repo_info, self.repo_id, repo_type=kind, timeout=60)
            try:
                self._info = with_retries(look)
            except RepositoryNotFoundError as error:
                self._absence = error
        siblings = self._info.siblings if self._info else None
        self.files = {sibling.rfilename for sibling in siblings or ()}

    def download(self, name: str, cache: Path) -> Path:
        """One small file of the repo, as it was when it was looked at."""
        access = Access(token=self._token, cache_dir=cache, max_bytes=_LARGEST_CONFIG)
        try:
            return hub.download(self.repo_id, name, self._info.sha, access=access)
        except ToklabError as error:
            raise ToklabError(redacted(str(error), self._token)) from None

    def plan(self, files: Mapping[str, Path], stale: Callable[[str], bool], private: bool) -> Plan:
        """Add `files`, and remove the repo's other files that are `stale`."""
        return Plan(
            files,
            replaced=tuple(sorted(self.files & set(files))),
            removed=tuple(sorted(filter(stale, self.files - set(files)))),
            private=bool(self._info.private) if self._info else private,
            asked_private=private,
        )

    def objection(self, plan: Plan, overwrite: bool, create_pr: bool) -> Message | None:
        """Why the plan may not be carried out with these options, if it may not."""
        if create_pr and self._info is None and self._absence.response.status_code == 401:
            return Message(self._why(self._absence))
        if create_pr and self._info is None:
            return Message(
                f"There is no repo {self.repo_id} that your token can see, so no pull request "
                "can be opened. Check the name, or push without ",
                Option("create_pr"),
                ".",
            )
        if plan.asked_private and not plan.private:
            return Message(
                f"{self.repo_id} exists and is public, but this push is private. Choose another "
                "name, or make the repo private in its settings on the Hub. If anyone may see "
                "these files, push with ",
                _PUBLIC,
                ".",
            )
        lost = [*plan.replaced, *plan.removed]
        if not lost or overwrite or create_pr:
            return None
        more = f" and {len(lost) - 4} more" if len(lost) > 4 else ""
        problem = f"{self.repo_id} already exists and holds {', '.join(lost[:4])}{more}."
        advice = Message(" Replace them with ", OVERWRITE)
        if self._kind == "model":
            advice = Message(advice, ", propose the change with ", _CREATE_PR)
        return Message(problem, advice, ", or choose another name.")

    def check_card(self, card: str) -> None:
        """Have the Hub judge the front matter now. At the commit, the repo would already exist."""
        from huggingface_hub import RepoCard

        with native_failures("The front matter of README.md is not valid"):
            parsed = RepoCard(card)
        with self._explained():
            try:
                parsed.validate(self._kind)
            except ValueError as error:
                answer = redacted(str(error), self._token)
                licence = redacted(str(parsed.data.get("license")), self._token)
                raise ToklabError(explain_card(answer, licence, self._kind)) from None

    def commit(
        self,
        plan: Plan,
        *,
        card: str | None,
        message: str,
        overwrite: bool,
        create_pr: bool = False,
        last_chance: Callable[[], None] = lambda: None,
    ) -> str:
        """Carry out the plan, all or nothing, and return the address of the repo or pull request.

        `last_chance` is called before the first change, and may raise to cancel.
        """
        from huggingface_hub import CommitOperationAdd, CommitOperationDelete

        if objection := self.objection(plan, overwrite, create_pr):
            raise ToklabError(objection)
        if card is not None:
            self.check_card(card)  # after the objections, since this sends the card
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, path) for name, path in plan.files.items()),
            *map(CommitOperationDelete, plan.removed),
        ]
        last_chance()
        with self._explained(), self._too_late_to_cancel():
            if self._info is None:
                sdk = "gradio" if self._kind == "space" else None
                self._api.create_repo(
                    self.repo_id, repo_type=self._kind, private=plan.private, space_sdk=sdk
                )
            done = self._api.create_commit(
                self.repo_id,
                operations,
                repo_type=self._kind,
                commit_message=redacted(message, self._token),
                create_pr=create_pr,
                parent_commit=self._info.sha if self._info else None,
            )
        if create_pr and not done.pr_url:
            notice(f"{self.repo_id} already holds these files, so no pull request was opened.")
        if plan.private and not plan.asked_private and not create_pr:
            notice(f"{self.repo_id} exists and stays private. Its settings on the Hub change that.")
        return done.pr_url or self._page

    @property
    def _page(self) -> str:
        section = "spaces/" if self._kind == "space" else ""
        return f"{self._api.endpoint}/{section}{self.repo_id}"

    @contextmanager
    def _too_late_to_cancel(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            notice(f"The push was under way, so it may have arrived. Look at {self._page}.")
            raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ToklabError:
            raise
        except Exception as error:
            # The client's exception holds the request, and with it the token: it is not chained.
            raise ToklabError(self._why(error)) from None

    def _why(self, error: BaseException) -> str:
        return redacted(explain(error, self.repo_id, self._kind), self._token)


def _credential(token: str | bool | None) -> str:
    from huggingface_hub import get_token

    found = get_token() if token is None or token is True else token
    if not isinstance(found, str) or not found.strip():
        how = "run `hf auth login` or set HF_TOKEN" if token is None else "sign in with it"
        raise NoTokenError(f"A push needs a Hub token, and there is none. {NEW_TOKEN}, then {how}.")
    if not re.fullmatch(r"[!-~]+", found.strip()):
        raise ToklabError("The Hub token holds spaces or unusual characters. Copy it again.")
    return found.strip()
