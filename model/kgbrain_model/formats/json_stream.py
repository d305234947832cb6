"""JSON, one value at a time, so that a large file is never parsed whole."""

import io
import json
import re
from collections.abc import Iterator

from kgbrain_model.errors import InputError
from kgbrain_model.formats.text import MAX_ROW_SIZE, TOO_LONG

# Numbers stay as they were written, since 10280 and 1.10 may be names.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)

_VISIBLE = re.compile(r"\S")
_WINDOW = MAX_ROW_SIZE + 16  # with room for the token that the limit falls in


class TooLongError(InputError):
    pass


class JsonStream:
    def __init__(self, data: bytes) -> None:
        self._source = io.TextIOWrapper(io.BytesIO(data), "utf-8")
        self._window = ""
        self._position = 0
        self._start = 0  # of the last value or sign
        self._first_line = 1  # of the window
        self._has_more = True

    @property
    def line(self) -> int:
        """Where the last value starts."""
        return self._first_line + self._window.count("\n", 0, self._start)

    def peek(self) -> str:
        """The next character but white space, or nothing at the end."""
        while not (visible := _VISIBLE.search(self._window, self._position)):
            self._position = len(self._window)
            if not self._has_more:
                return ""
            self._slide()
        self._start = self._position = visible.start()
        return visible[0]

    def value(self) -> object:
        self.peek()
        if self._has_more and len(self._window) - self._position < _WINDOW:
            self._slide()
        try:
            value, self._position = DECODER.raw_decode(self._window, self._start)
        except RecursionError:
            raise InputError("the JSON is nested too deeply") from None
        except json.JSONDecodeError as error:
            end = len(self._window) if error.msg.startswith("Unterminated") else error.pos
            self._check_length(end)
            line = self._first_line + error.lineno - 1
            place = f"column {error.colno}" if line == self.line else f"line {line}"
            raise InputError(f"not valid JSON at {place}: {error.msg}") from None
        self._check_length(self._position)
        return value

    def last_text(self) -> str:
        """The value that was just read, as it is written."""
        return self._window[self._start : self._position]

    def items(self) -> Iterator[object]:
        """Of the list that comes next."""
        for _ in self._members("[]"):
            yield self.value()

    def keys(self) -> Iterator[object]:
        """Of the object that comes next. The caller reads the value of each."""
        for _ in self._members("{}"):
            key = self.value()
            self._take(":")
            yield key

    def _members(self, brackets: str) -> Iterator[None]:
        opening, closing = brackets[0], brackets[1]
        self._take(opening)
        if self.peek() == closing:
            self._take(closing)
            return
        yield
        while self._take("," + closing) == ",":
            yield

    def _take(self, expected: str) -> str:
        sign = self.peek()
        if not sign or sign not in expected:
            raise InputError(f"not valid JSON: expecting {' or '.join(map(repr, expected))}")
        self._position += 1
        return sign

    def _check_length(self, end: int) -> None:
        if end - self._start > MAX_ROW_SIZE:
            raise TooLongError(TOO_LONG)

    def _slide(self) -> None:
        self._first_line += self._window.count("\n", 0, self._position)
        more = self._source.read(_WINDOW)
        self._has_more = len(more) == _WINDOW
        self._window = self._window[self._position :] + more
        self._start = self._position = 0
