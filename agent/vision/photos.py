"""Reading photos as phones, scanners and editors save them."""

import warnings
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from agent.arrays import Image
from streams.errors import UserError

MAX_PHOTO_PIXELS = 120_000_000
MAX_PHOTO_BYTES = 200_000_000
_KINDS = "avif bmp heic heif jfif jpe jpeg jpg mpo pbm pgm png pnm ppm tif tiff webp"
PHOTO_SUFFIXES = frozenset(f".{kind}" for kind in _KINDS.split())
# Named, because Pillow would hand other formats to outside programs. A file's contents decide, not its suffix.
_FORMATS = ("JPEG", "PNG", "HEIF", "WEBP", "TIFF", "BMP", "PPM", "GIF", "AVIF")

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def load_photo(path: Path, longest_px: int | None = None) -> Image:
    """The upright BGR pixels. A larger photo is shrunk by a whole factor, to between `longest_px` and twice that."""
    try:
        if path.stat().st_size > MAX_PHOTO_BYTES:
            raise UserError(f"the file is over the limit of {MAX_PHOTO_BYTES // 10**6} MB")
        # Pillow warns of harmless damage to metadata, and of sizes that we check ourselves.
        with warnings.catch_warnings(action="ignore"), Pillow.open(path, formats=_FORMATS) as photo:
            return _decode(photo, longest_px)
    except UnidentifiedImageError:
        raise UserError("not a photo in a known format") from None
    except Pillow.DecompressionBombError:
        raise UserError(f"the photo is over the limit of {MAX_PHOTO_PIXELS // 10**6} megapixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None)
        raise UserError(f"cannot read the file: {cause}" if cause else "the photo is damaged or cut short") from None


def _decode(photo: Pillow.Image, longest_px: int | None) -> Image:
    if photo.width * photo.height > MAX_PHOTO_PIXELS:
        raise Pillow.DecompressionBombError
    if longest_px and (times := max(photo.size) // longest_px) > 1:
        photo.draft(None, (max(photo.width // times, 1), max(photo.height // times, 1)))  # JPEG decodes straight to it
    ImageOps.exif_transpose(photo, in_place=True)
    photo = _as_rgb(photo)
    if longest_px and (times := max(photo.size) // longest_px) > 1:
        photo = photo.reduce(times)
    return np.frombuffer(bytearray(photo.tobytes("raw", "BGR")), np.uint8).reshape(photo.height, photo.width, 3)


def _as_rgb(photo: Pillow.Image) -> Pillow.Image:
    if photo.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        photo = Pillow.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:  # what hides under a cut-out's clear parts is not part of the picture
        photo = Pillow.alpha_composite(Pillow.new("RGBA", photo.size, "grey"), photo.convert("RGBA"))
    return photo if photo.mode == "RGB" else photo.convert("RGB")
