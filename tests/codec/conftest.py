from pathlib import Path

import pytest
from PIL import Image
from skimage import data


@pytest.fixture(scope="session")
def released():
    """Files that an earlier release wrote. Add to them, and never change them."""
    return Path(__file__).with_name("released")


@pytest.fixture
def photograph(tmp_path):
    """Its sides are no multiple of 4."""
    path = tmp_path / "photograph.png"
    Image.fromarray(data.chelsea()[80:155, 120:221]).save(path)
    return path
