"""Who may call: the Host and Origin checks, and bearer keys."""

import hashlib
import hmac
import re

from tvnn.errors import AuthenticationError, ForbiddenError, quote
from tvnn.server.settings import ServerSettings

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
PORT = re.compile(r"^(\[.*\]|[^:]*):\d*$")


def host_name(authority: str) -> str:
    return PORT.sub(r"\1", authority).strip("[]").lower()


class Access:
    def __init__(self, settings: ServerSettings) -> None:
        # Digests have one length, so the comparison's time says nothing of a key's length either.
        self._keys = [hashlib.sha256(key.encode()).digest() for key in settings.api_keys]
        self._hosts = {*LOOPBACK_NAMES, *map(host_name, settings.allowed_hosts)}
        if settings.loopback_only:
            self._hosts.add(settings.host)
        self._origins = {origin.lower().rstrip("/") for origin in settings.allowed_origins}
        # The Host check stops a site that points its own name at this address. Such a site has no
        # key, and a public service cannot know its own names unless it is told them.
        public = bool(self._keys) and not settings.loopback_only
        self._any_host = "*" in self._hosts or (public and not settings.allowed_hosts)

    def check_site(self, headers: dict[bytes, bytes]) -> None:
        """Refuses what another site's page has made a browser send."""
        host = headers.get(b"host", b"").decode("latin-1").lower()
        if not self._any_host and host_name(host) not in self._hosts:
            raise ForbiddenError(
                f"The host {quote(host)} is not allowed. Use localhost, or have it added to "
                "TVNN_ALLOWED_HOSTS.",
                code="host_not_allowed",
            )
        if b"origin" in headers:
            origin = headers[b"origin"].decode("latin-1").lower()
            if origin not in (f"http://{host}", f"https://{host}", *self._origins):
                raise ForbiddenError(
                    f"Pages of {quote(origin)} may not call this service. If that is its own "
                    "address behind a proxy, have it added to TVNN_ALLOWED_ORIGINS.",
                    code="origin_not_allowed",
                )

    def has_key(self, headers: dict[bytes, bytes]) -> bool:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        digest = hashlib.sha256(key.strip()).digest()
        matches = [hmac.compare_digest(digest, known) for known in self._keys]
        return scheme.lower() == b"bearer" and any(matches)

    def check_key(self, headers: dict[bytes, bytes]) -> None:
        if self._keys and not self.has_key(headers):
            found = "is not one of this service's" if b"authorization" in headers else "is missing"
            raise AuthenticationError(f"The key {found}. Send `Authorization: Bearer KEY`.")
