"""The project's history, through GitPython. Import it only where it is needed: that alone takes a hook's budget."""

from __future__ import annotations

import re
from typing import NamedTuple, Self

import git

from convpersist.storage import git as plumbing
from convpersist.storage.repository import Repository


class Commit(NamedTuple):
    id: str
    author: str
    subject: str


class History:
    def __init__(self, repo: Repository) -> None:
        self._folder = repo.config.folder
        self._git = git.Git(repo.root)
        # The variables that git sets for its hooks must not redirect these commands.
        self._git.update_environment(
            **plumbing.SETTINGS, GIT_DIR=repo.location.git_dir, GIT_WORK_TREE=repo.location.root
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._git.clear_cache()

    def _ask(self, command: str, *arguments: str) -> str | None:
        try:
            return str(getattr(self._git, command)(*arguments, env={"GIT_LITERAL_PATHSPECS": "0"}))
        except git.GitCommandError:
            return None

    def has(self, commit: str) -> bool:
        """Commit ids come from files that anyone may have written, so nothing but an id reaches git."""
        is_id = re.fullmatch(r"[0-9a-fA-F]{7,64}", commit)
        return bool(is_id) and self._ask("cat_file", "-e", f"{commit}^{{commit}}") is not None

    def contains(self, commit: str) -> bool:
        """Whether the current branch does."""
        return self.has(commit) and self._ask("merge_base", "--is-ancestor", commit, "HEAD") is not None

    def is_pushed(self, commit: str) -> bool:
        return self.has(commit) and self._ask("rev_list", "--max-count=1", commit, "--not", "--remotes") == ""

    def commits_with(self, id: str) -> list[str]:
        """Those of any branch that added or changed a conversation's files."""
        log = self._ask("log", "--all", "--no-show-signature", "--format=%h", "--", self._files_of(id))
        return (log or "").split()

    def is_staged(self, id: str) -> bool:
        return bool(self._ask("ls_files", "--", self._files_of(id)))

    def _files_of(self, id: str) -> str:
        folder, name = (re.sub(r"[][*?\\]", r"\\\g<0>", text) for text in (self._folder, id))
        return f":(top,glob){folder}/**/{name}.*"

    def commits_since(self, commit: str | None, time: str | None, limit: int) -> list[Commit]:
        """Newest first, without those that only touch conversations. By time once the commit was squashed away."""
        if commit and self.has(commit):
            since = [f"{commit}..HEAD"]
        elif time:
            since = [f"--since={time}", "HEAD"]
        else:
            return []
        paths = (":(top)", f":(top,exclude,literal){self._folder}")
        options = ("--no-merges", "--no-show-signature", f"--max-count={limit}", "--format=%h%x00%an%x00%s")
        log = self._ask("log", *options, *since, "--", *paths)
        return [Commit(*line.split("\0", 2)) for line in (log or "").split("\n") if line.count("\0") >= 2]
