"""Uvicorn's quick HTTP parser, with the limit on headers that only its slow one has."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 64 * 1024


class BoundedHeadProtocol(HttpToolsProtocol):
    _head_bytes: int | None = None  # of the request line and headers, while they arrive

    def data_received(self, data: bytes) -> None:
        # A read in which the head begins may hold an earlier request's body, so it is not counted.
        continues_head = self._head_bytes is not None
        super().data_received(data)
        if continues_head and self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response("The request's headers are too long.")

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()
