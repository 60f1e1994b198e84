"""Pictures as people have them: finding them, reading them as a viewer shows them, and writing them."""

from annealab.pictures.folders import find_pictures, survey
from annealab.pictures.limits import check_size
from annealab.pictures.reading import NotAPicture, is_picture, read_picture
from annealab.pictures.writing import write_picture

__all__ = ["NotAPicture", "check_size", "find_pictures", "is_picture", "read_picture", "survey", "write_picture"]
