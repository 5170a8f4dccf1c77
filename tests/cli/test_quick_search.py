"""An ordinary search skips typer's conversion of values, and must not be told apart from one that does not."""

import pytest


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["redis", "--limit", "1", "--json", "--status", "active", "queue"], 0),
        (["redis", "-polling"], 0),
        (["redis", "--since", "whenever"], 1),
        (["redis", "--mode", "psychic"], 2),
        (["redis", "--limit", "many"], 2),
        (["redis", "--limit"], 2),
    ],
)
def test_a_search_in_its_own_process_answers_as_typer_does(clone, words, code):
    folder = clone.root / "docs" / ".conversations"
    folder.mkdir(parents=True, exist_ok=True)
    for topic in ("redis queue", "redis polling"):
        (folder / f"{topic.replace(' ', '-')}.md").write_text(f"---\ntopic: {topic}\ncreated: 2020-01-15 14:30\n---\n")
    arguments = ["search", "--mode", "keyword", *words]
    spawned, through_typer = clone.spawn(*arguments), clone.run(*arguments)
    assert (spawned.code, spawned.out) == (through_typer.code, through_typer.out)
    assert spawned.code == code
    assert ("redis-queue" in spawned.out) == (code == 0)


def test_an_ordinary_search_does_not_load_pydantic(clone):
    imports = clone.spawn("search", "--mode", "keyword", "redis", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert "convpersist.flows.search" in imports
    assert "pydantic" not in imports
