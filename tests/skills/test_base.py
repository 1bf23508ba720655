"""The base's skills, read from real repositories."""

import pytest

from pytest_wikiskill.errors import BadInput
from pytest_wikiskill.skills.base import load_base
from pytest_wikiskill.skills.load import load_skills

from ..support.git import commit_all, git

LOCAL = ("-c", "protocol.file.allow=always")


@pytest.fixture
def top(tmp_path, monkeypatch):
    (top := tmp_path / "top").mkdir()
    monkeypatch.chdir(top)
    return top


def write(folder, body):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_text(f"---\nname: {folder.name}\ndescription: A skill.\n---\n{body}")


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def bodies(skills, ref="HEAD"):
    return {skill.name: skill.text.splitlines()[-1] for skill in load_base(ref, skills)}


def add_submodule(top, path):
    """A library with the skill `adder`, which the working tree has bumped from `old` to `new`."""
    write(top.parent / "library/adder", "old")
    commit_all(top.parent / "library")
    git(top, "init")
    git(top, *LOCAL, "submodule", "add", (top.parent / "library").as_uri(), path)
    commit_all(top)
    write(top / path / "adder", "new")
    commit_all(top / path)


@pytest.mark.parametrize("skills", [".", "skills", "skills/shared", "skills/shared/adder"])
def test_a_submodule_is_read_at_the_commit_that_the_base_names(top, skills):
    add_submodule(top, "skills/shared")
    assert bodies(top / skills) == {"adder": "old"}


def test_inside_a_submodule_the_ref_is_its_own(top, monkeypatch):
    add_submodule(top, "shared")
    monkeypatch.chdir(top / "shared")
    assert bodies(top / "shared") == {"adder": "new"}


def test_a_link_into_a_nested_submodule(top):
    (middle := top.parent / "middle").mkdir()
    add_submodule(middle, "inner")
    git(top, "init")
    git(top, *LOCAL, "submodule", "add", middle.as_uri(), "vendor")
    git(top, *LOCAL, "submodule", "update", "--init", "--recursive")
    link(top / "skills/adder", "../vendor/inner/adder")
    commit_all(top)
    write(top / "vendor/inner/adder", "new")
    assert bodies(top / "skills") == {"adder": "old"}


def test_a_removed_submodule(top):
    write(top / "skills/own", "mine")
    add_submodule(top, "skills/shared")
    git(top, "rm", "--force", "skills/shared")
    assert bodies(top / "skills") == {"adder": "old", "own": "mine"}


def test_a_submodule_that_was_never_fetched_is_refused_once_it_has_moved(top, monkeypatch):
    write(top / "skills/own", "mine")
    add_submodule(top, "skills/shared")
    commit_all(top)
    git(top.parent, "clone", "top", "clone")
    assert bodies(top.parent / "clone/skills") == {"own": "mine"}
    with pytest.raises(BadInput, match="git submodule update --init"):
        bodies(top.parent / "clone/skills", "HEAD~")


@pytest.mark.parametrize(
    ("path", "target", "skills"),
    [
        ("skills/adder", "../{}/skills/adder", "skills"),
        ("skills/adder", "{top}/{}/skills/adder", "skills"),
        ("skills/adder/SKILL.md", "../../{}/skills/adder/SKILL.md", "skills"),
        ("skills", "{}/skills", "skills"),
        (".agents", "{}", ".agents/skills"),
    ],
)
def test_a_retargeted_link_leads_where_it_did(top, path, target, skills):
    write(top / "v1/skills/adder", "old")
    write(top / "v2/skills/adder", "new")
    link(top / path, target.format("v1", top=top))
    commit_all(top)
    link(top / path, target.format("v2", top=top))
    git(top, "rm", "-r", "v1")
    assert bodies(top / skills) == {"adder": "old"}


def test_links_to_links_to_nothing_and_to_what_git_does_not_track(top):
    for folder in (top / "real/one", top / "ignored/two", top.parent / "outside/three"):
        write(folder, "old")
    (top / ".gitignore").write_text("ignored/")
    links = {"a": "b", "b": "../real/one", "two": "../ignored/two", "three": "../../outside/three"}
    for name, target in (links | {"dangling": "../nothing", "loop": "loop"}).items():
        link(top / "skills" / name, target)
    commit_all(top)
    write(top / "real/one", "new")
    assert bodies(top / "skills") == dict.fromkeys(links, "old")


@pytest.mark.parametrize("skills", ["skills", "skills/adder"])
def test_files_that_git_ignores_are_no_change(top, skills):
    write(top / "skills/adder", "same")
    (top / ".gitignore").write_text("*.db\n")
    commit_all(top)
    (top / "skills/adder/rates.db").write_text("downloaded")
    assert load_base("HEAD", top / skills).changed(load_skills(top / skills)) == set()
    (top / "skills/adder/new.md").write_text("not yet added")
    assert load_base("HEAD", top / skills).get("adder").resources == ["rates.db"]
