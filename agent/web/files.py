"""The page's own files. Their address holds a hash of them, so a browser may keep them and never has stale ones."""

import hashlib
import mimetypes
from pathlib import Path
from typing import Any

from starlette.responses import Response
from starlette.staticfiles import StaticFiles

FOLDER = Path(__file__).with_name("static")
_CONTENT = b"".join(path.read_bytes() for path in sorted(FOLDER.rglob("*.*")))
ADDRESS = f"static/{hashlib.sha256(_CONTENT).hexdigest()[:10]}"
PAGE = (FOLDER / "index.html").read_text(encoding="utf-8").replace('"static/', f'"{ADDRESS}/')

mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say text/plain, which a browser would not run


class KeptFiles(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["cache-control"] = "private, max-age=31536000, immutable"
        return response
