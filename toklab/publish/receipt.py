"""What a push did, or would do."""

from dataclasses import dataclass
from pathlib import Path

from toklab.core.text import inert


@dataclass(frozen=True, repr=False)
class Pushed:
    """What a push sent, or with `dry_run` would send. `url` is the repo's or the pull request's.

    `tokenizer` is the name of the tokenizer that was pushed.
    `replaced` are those of `files` that the repo had, and `removed` the others that it loses.
    A dry run that could not look at the repo has `repo_seen` false, and then knows neither of
    these, nor whether the repo is really `private`.
    """

    repo_id: str
    url: str | None
    files: tuple[str, ...]
    removed: tuple[str, ...]
    card: str
    folder: Path | None
    private: bool
    dry_run: bool
    replaced: tuple[str, ...] = ()
    repo_seen: bool = True
    tokenizer: str = ""

    def __repr__(self) -> str:
        lines = [self._headline(), f"  The tokenizer {self.tokenizer}, as:"]
        lines += [f"  {n} (replaced)" if n in self.replaced else f"  {n}" for n in self.files]
        lines += [f"  {name} (removed)" for name in self.removed]
        if not self.repo_seen:
            lines.append(self.unseen_note)
        if self.folder:
            lines.append(f"Saved in {self.folder}")
        return inert("\n".join(lines))

    @property
    def unseen_note(self) -> str:
        """What a dry run can say of a repo that it could not look at."""
        refused = ", and a public one is refused" if self.private else ""
        return (
            f"The repo was not looked at. A new one would be {self._visibility}{refused}. "
            "One that exists would lose its old tokenizer files."
        )

    @property
    def _visibility(self) -> str:
        return "private" if self.private else "public"

    def _headline(self) -> str:
        repo = f"the {self._visibility} repo {self.repo_id}" if self.repo_seen else self.repo_id
        if self.dry_run:
            return f"Dry run: nothing was sent. A push would put these files in {repo}:"
        if "/discussions/" in (self.url or ""):
            return f"Opened a pull request on {repo}: {self.url}"
        return f"Pushed to {repo}: {self.url}"
