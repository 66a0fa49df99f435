import pytest
from support import ROOT

from blt_ros import InputError
from blt_ros.data.labels import Drawn
from blt_ros.data.recipes import read_sources
from blt_ros.inference.origins import NOT_RECORDED, Origin, summary


def sources(folder, text):
    (folder / "recipe.yaml").write_text(text)
    return read_sources(folder / "recipe.yaml")


def test_a_source_says_how_its_labels_are_read(tmp_path):
    source = "{labels: 2026, person_classes: [1, Walker], exif: Stored, every: 2.0}"
    first, second = sources(tmp_path, f"sources: [&one {source}, *one]")
    assert first == second
    assert (first.labels.labels, first.labels.every) == (tmp_path / "2026", 2)
    assert (first.labels.person_classes, first.labels.exif) == (("1", "Walker"), Drawn.STORED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lists `sources`"),
        ("names: [person]", "name their folder"),
        ("sources: []", "no sources"),
        ("sources: {labels: a}", "starts with '- '"),
        ("sources: [{labels: a}]\nevery: 5", "no key every"),
        ("sources: [{images: a}]", "needs `labels`"),
        ("sources: [{labels: a, images: }]", "images is empty"),
        ("sources: [{labels: a, mask_classes: [nine]}]", "whole number"),
        ("sources: [{labels: a, every: 1000000000000}]", "every must be"),
        ("sources: [{labels: a, terms: [MIT]}]", "terms must be text"),
        ("extends: recipe.yaml", "extends itself"),
    ],
)
def test_wrong_recipes_name_their_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        sources(tmp_path, text)


def test_a_source_is_named_without_the_folders_above_it(tmp_path):
    (tmp_path / "a.yaml").write_text("sources: [{labels: x/a.json}, {footage: x/drive.mp4}]")
    both = read_sources(tmp_path / "a.yaml", blank=lambda *_: tmp_path / "cached.json")
    assert [each.origin for each in both] == [Origin("a.json"), Origin("drive.mp4")]


@pytest.fixture
def ours(monkeypatch):
    """The sources of each recipe in the repository."""
    monkeypatch.setenv("BLT_DATA", "/data")
    files = (ROOT / "recipes").glob("*.yaml")
    return {file.stem: read_sources(file, blank=lambda footage, _: footage) for file in files}


def test_our_recipes_state_every_sources_terms_and_agree_on_them(ours):
    stated = {}
    for source in (source for recipe in ours.values() for source in recipe):
        assert source.terms != NOT_RECORDED, source.name
        for key in source.name, source.labels.labels:
            assert stated.setdefault(key, source.terms) == source.terms, key


def test_the_open_recipe_names_only_open_sources(ours):
    assert ours["open"]
    terms = {name: summary(source.origin for source in ours[name]) for name in ("open", "default")}
    assert terms["open"].startswith("its sources' terms allow commercial use")
    assert terms["default"].startswith("not cleared")
