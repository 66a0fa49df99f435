from pathlib import Path

import pytest

from blt_ros import InputError
from blt_ros.inference.origins import Origin, as_metadata, recorded, summary

FILE = Path("models/some.onnx")


@pytest.mark.parametrize(
    "terms", ["CC BY-NC 4.0", "CC BY-NC-SA 4.0", "MIT; non-commercial", "none stated", "", "MIT?"]
)
def test_terms_that_are_not_known_to_be_open_are_not(terms):
    assert summary([Origin("a", terms), Origin("b", "MIT")]).startswith("not cleared")


def test_open_terms_are_listed():
    origins = {Origin("Åre", "CC BY 4.0;MIT"), Origin.published("facebook/dinov2-small")}
    assert recorded(as_metadata(origins), FILE) == origins
    assert summary(origins).endswith("allow commercial use (Apache-2.0; CC BY 4.0; MIT)")


def test_cocos_unsorted_pictures_are_not_passed_off_as_open():
    origin = Origin("COCO", "COCO's labels and unsorted Flickr pictures")
    assert "except that most COCO pictures are non-commercial" in summary([origin])


@pytest.mark.parametrize("metadata", [{}, as_metadata([])])
def test_a_model_without_a_record_is_never_open(metadata):
    assert summary(recorded(metadata, FILE)) == "not cleared for commercial use (not recorded)"


def test_an_exporters_licence_is_taken():
    assert recorded({"license": "AGPL-3.0"}, FILE) == {Origin("some.onnx", "AGPL-3.0", "weights")}


@pytest.mark.parametrize("text", ["{", "3", '[{"name": "a"}]'])
def test_a_damaged_record_names_its_file(text):
    with pytest.raises(InputError, match=r"origins in models/some\.onnx"):
        recorded(dict.fromkeys(as_metadata([]), text), FILE)
