"""Where a conversation stands, extracted from its messages by rule. No model is asked."""

from __future__ import annotations

import re
from typing import Any

from convpersist.document import sections
from convpersist.document.sections import Title
from convpersist.document.text import code_span, one_line, shorten
from convpersist.model import Label, Message, Outcome, Role, Todo

_MAX_CONSTRAINTS = 12
_MAX_TODOS = 40
_MAX_FILES = 500
# Shorter than this, a first prompt is a greeting or "continue", and the next one is part of the goal.
_GOAL_WORDS = 4
_CONSTRAINT = (
    r"(?i)\b(?:do not|don['’]?t(?! (?:know|understand|think|see|get|remember|care|mind)\b)|never|must|always|avoid"
    r"|make sure|be sure|ha(?:s|ve) to|needs? to (?:stay|remain|be)|should(?:n['’]t| not| stay| only)|cannot"
    r"|can['’]t (?:use|change|add|touch|break)|not allowed|no (?:new|more|extra)|without \w+ing|instead of|rather than"
    r"|go with|stick (?:to|with)|we (?:decided|agreed|chose)|(?:i|we) prefer|at (?:most|least)|remember)\b"
    r"|^(?:(?:and|but|also|please|ok|no|yes)[, ]+)*(?:only|keep|use|leave|just|prefer|no)\b(?! *[.!]?$)"
)


class Digest:
    """Plain attributes, so that `vars` can store it between two captures."""

    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        self.goal = ""
        self.constraints: list[str] = []
        self.last_prompt = ""
        self.last_reply = ""
        self.after_last_edit = ""  # how the last turn that edited a file ended
        self.editing = False  # whether the current turn has edited one
        self.todos: dict[str, list[Any]] = {}  # text and whether done, by key
        self.files: list[str] = []
        self.failed_command = ""  # the last one to fail, unless it has passed since
        self.last_command_failed = False
        self.compaction_summary = ""
        self.interrupted = False
        self.answered = True
        self.last_time = ""
        vars(self).update({key: stored[key] for key in vars(self)} if stored else {})

    def add(self, message: Message) -> None:
        self.last_time = max(self.last_time, message.time or "")
        if message.role is Role.TOOL and message.outcome is Outcome.OK:
            # Rewinding a conversation does not undo its edits.
            self.files += [path for path in message.files if path not in self.files][: _MAX_FILES - len(self.files)]
        if message.abandoned:
            return
        if message.role is Role.USER or message.label is Label.TASK:
            self._prompt(message.text)
        elif message.role is Role.ASSISTANT:
            self.last_reply, self.answered, self.interrupted = shorten(message.text.strip(), 900), True, False
            self.after_last_edit = self.last_reply if self.editing else self.after_last_edit
        elif message.role is Role.TOOL:
            self._call(message)
        elif message.label is Label.INTERRUPTED:
            self.interrupted = True
        elif message.label is Label.COMPACTED and message.text:
            self.compacted(message.text)

    def compacted(self, summary: str) -> None:
        # A long summary retells the whole dialogue, and comes to the state of the work last.
        state = re.search(r"(?im)^[#*\d. ]{0,12}(?:pending tasks|current work|current (?:state|status))\b", summary)
        kept = summary[state.start() :] if state and len(summary) > 1500 else summary
        lines = kept.split("\n")
        self.compaction_summary = shorten("\n".join(lines[at] for at in sections.unfenced(lines)).strip(), 1500)

    def _prompt(self, text: str) -> None:
        text = text.strip()
        if len(self.goal.split()) < _GOAL_WORDS and len(self.goal) < 24:
            self.goal = shorten(f"{self.goal}\n{text}".strip(), 900)
        self.last_prompt, self.last_reply = shorten(text, 500), ""
        self.answered = self.interrupted = self.editing = False
        for sentence in _sentences(text):
            is_rule = not sentence.endswith("?") and re.search(_CONSTRAINT, sentence)
            if is_rule and sentence not in self.constraints and sentence not in one_line(self.goal):
                self.constraints.append(sentence)
                # The first ones set the terms, and the last ones are the freshest.
                if len(self.constraints) > _MAX_CONSTRAINTS:
                    del self.constraints[_MAX_CONSTRAINTS // 2]

    def _call(self, message: Message) -> None:
        self.answered = False
        self.editing = self.editing or (bool(message.files) and message.outcome is Outcome.OK)
        if message.todos is not None and message.outcome is not Outcome.FAILED:
            self._update_todos(message.todos)
        if message.label is Label.SHELL and message.outcome:
            self.last_command_failed = message.outcome is Outcome.FAILED
            if self.last_command_failed or message.text == self.failed_command:
                self.failed_command = message.text if self.last_command_failed else ""

    def _update_todos(self, todos: tuple[Todo, ...]) -> None:
        if not any(todo.key for todo in todos):
            self.todos = {}
        for number, todo in enumerate(todos):
            key = todo.key or f"#{number}"
            if text := todo.text or self.todos.get(key, [""])[0]:
                self.todos[key] = [one_line(text, 200), todo.done]

    @property
    def open_todos(self) -> list[str]:
        return [text for text, done in self.todos.values() if not done]

    @property
    def looks_unfinished(self) -> bool:
        """From the messages alone. Whether its edits are committed is git's to say."""
        return bool(self.open_todos) or self.last_command_failed or self.interrupted

    def summary(self) -> str:
        goal = one_line(self.goal, 140)
        if self.open_todos:
            return f"{goal} — Next: {shorten(self.open_todos[0], 120)}"
        return (
            f"{goal} — {one_line(self.last_reply, 140)}"
            if goal and self.last_reply
            else goal or one_line(self.last_reply, 140)
        )

    def sections(self) -> dict[str, str]:
        """No tool output, and no dialogue but the goal, the constraints and where things stand."""
        done = [text for text, done in self.todos.values() if done][-10:]
        constraints = sections.bullets(self.constraints)
        return {
            Title.SUMMARY: _quoted("The goal, as it was first put:", self.goal),
            Title.DECISIONS: constraints and f"What the user asked for or ruled out, in their words:\n\n{constraints}",
            Title.LEFT_OFF: self.standing(),
            Title.NEXT: sections.bullets(
                [*(f"[ ] {text}" for text in self.open_todos[:_MAX_TODOS]), *self._loose_ends()]
                + [f"[x] {text}" for text in done if self.open_todos]
            ),
        }

    def standing(self) -> str:
        edit_reply = self.after_last_edit if self.after_last_edit != self.last_reply else ""
        parts = [
            _quoted("The agent's own summary at the last compaction:", self.compaction_summary),
            _quoted("After its last edit, the agent said:", edit_reply),
            _quoted("The last request:", self.last_prompt if self.last_prompt != self.goal else ""),
            _quoted("The last reply:" if self.answered else "The agent's last words, in mid-turn:", self.last_reply),
            "The user interrupted that turn." * self.interrupted,
            self.failed_command and f"The last command to fail: {code_span(self.failed_command)}",
        ]
        return "\n\n".join(part for part in parts if part)

    def _loose_ends(self) -> list[str]:
        ends = [f"[ ] Find out why {code_span(self.failed_command)} fails"] * self.last_command_failed
        if self.interrupted:
            ends.append("[ ] Ask the user how to go on after the interruption")
        elif not self.answered and self.last_prompt:
            ends.append(f"[ ] Finish the request that was under way: {one_line(self.last_prompt, 160)}")
        return ends


def topic(prompt: str) -> str:
    """A name for a conversation that has none, from its first words."""
    first = next(iter(_sentences(prompt)), "") or prompt
    return one_line(first if len(first.split()) >= 3 else prompt, 70).rstrip(".:")


def _sentences(text: str) -> list[str]:
    """Of the prose: pasted code and logs state no constraints."""
    lines = (text if len(text) < 6000 else f"{text[:4000]}\n{text[-2000:]}").split("\n")
    prose = (lines[at] for at in sections.unfenced(lines) if not lines[at].startswith(("    ", "\t", ">")))
    found = (one_line(sentence).lstrip("-*# ") for line in prose for sentence in re.split(r"(?<=[.!?])\s+", line))
    return [shorten(sentence, 300) for sentence in found if sentence]


def _quoted(lead: str, text: str) -> str:
    return f"{lead}\n\n" + "\n".join(f"> {line}".rstrip() for line in text.split("\n")) if text else ""
