"""Whom our own requests trust."""

import os
import ssl
from functools import cache

import httpx2

CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
"""Where a company's certificate has been named for other tools. The client reads SSL_CERT_FILE by itself."""


@cache
def _trust() -> ssl.SSLContext:
    context = httpx2.create_ssl_context()
    for file in filter(os.path.isfile, (os.environ.get(name, "") for name in CERTIFICATE_VARIABLES)):
        context.load_verify_locations(file)
    return context


def trust_for(url: str) -> ssl.SSLContext:
    """Reading the system's certificates takes 20 ms, and a context that trusts nobody serves plain HTTP."""
    return _trust() if url.startswith("https") else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
