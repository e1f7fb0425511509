"""A report's pages, without a browser."""

import base64
import gzip
import re


def action_pages(html):
    packed = re.findall(r'data-action="[^"]*">([^<]*)<', html)
    return [gzip.decompress(base64.b64decode(page)).decode() for page in packed]
