"""What the report and the labelling page need for their Content-Security-Policy."""

import base64
import hashlib


def csp_hash(source: str) -> str:
    """The digest by which a policy allows this inline script or style sheet. It follows `sha256-`."""
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
