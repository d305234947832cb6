"""Who may make a request: keys, and the defences against web pages on other origins."""

from hmac import compare_digest

from kgbrain.api.problems import RefusalError
from kgbrain.settings import ServeSettings, is_loopback

Headers = dict[bytes, bytes]

HEALTH_PATHS = frozenset({"/healthz", "/readyz"})
# These hold no facts, and a browser cannot send a key before the console has asked for it.
_PUBLIC_PATHS = HEALTH_PATHS | {"/", "/docs", "/openapi.json"}
_QUESTION_PATHS = frozenset({"/complete", "/complete/batch", "/check", "/query"})


class Access:
    def __init__(self, settings: ServeSettings) -> None:
        self._key, self._read_key = (
            key.get_secret_value().encode() if key else None
            for key in (settings.api_key, settings.read_api_key)
        )
        self._hosts = set(map(str.lower, settings.allowed_hosts))

    def check(self, method: str, path: str, headers: Headers) -> None:
        reads = method in ("GET", "HEAD")
        if self._key is None:
            self._check_host(headers.get(b"host", b"localhost").decode("latin-1"))
        if reads and (path in _PUBLIC_PATHS or path.startswith("/console/")):
            return
        if _from_another_origin(headers):
            raise RefusalError(403, "foreign_origin", "Pages on other origins are not served.")
        if self._key is not None:
            self._check_key(self._key, headers, reads or path in _QUESTION_PATHS)

    def _check_host(self, authority: str) -> None:
        """A page that rebinds its own name to this machine still sends that name as the host."""
        name, colon, port = authority.lower().rpartition(":")
        host = name if colon and port.isdigit() else authority.lower()
        if host not in self._hosts and not is_loopback(host):
            detail = f"Set KGBRAIN_API_KEY, or add {host!r} to KGBRAIN_ALLOWED_HOSTS."
            raise RefusalError(403, "foreign_host", detail)

    def _check_key(self, key: bytes, headers: Headers, reads: bool) -> None:
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer":
            if compare_digest(given, key):
                return
            if self._read_key is not None and compare_digest(given, self._read_key):
                if reads:
                    return
                raise RefusalError(403, "read_only", "This key may only read.")
        raise RefusalError(401, "unauthorized", "Send the header 'Authorization: Bearer KEY'.")


def _from_another_origin(headers: Headers) -> bool:
    """Browsers set both headers themselves. `Sec-Fetch-Site` stays right behind a proxy."""
    if site := headers.get(b"sec-fetch-site"):
        return site not in (b"same-origin", b"none")
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2] != headers.get(b"host")
