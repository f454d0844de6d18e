"""What is read only with an optional package."""

from importlib.util import find_spec

HAS_OCR = find_spec("rapidocr") is not None
OCR_EXTRA = "the ocr extra (pip install 'citehop[ocr]')"
PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")
