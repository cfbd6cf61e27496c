"""The Hub's rate limit (HTTP 429): how long it asks a client to wait, and waiting that long."""

import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import parse_ratelimit_headers

T = TypeVar("T")

_PAUSES = (1, 2, 4)  # seconds before each retry, where the Hub names none
_LONGEST_WAIT = 60  # in all. A longer one is the user's to choose.


def seconds_to_wait(headers: Mapping[str, str]) -> int | None:
    """From `RateLimit`, which the Hub documents, or else from a proxy's `Retry-After`."""
    limit = parse_ratelimit_headers(headers)
    if limit is not None and limit.remaining == 0:
        return limit.reset_in_seconds
    after = headers.get("Retry-After", "")
    return int(after) if after.isdecimal() else None


def with_retries(request: Callable[[], T]) -> T:
    """Make a request, and again after each 429 if the wait is short. The last 429 is raised."""
    waited = 0
    for pause in _PAUSES:
        try:
            return request()
        except HfHubHTTPError as error:
            wait = seconds_to_wait(error.response.headers) or pause
            waited += wait
            if error.response.status_code != 429 or waited > _LONGEST_WAIT:
                raise
        time.sleep(wait)
    return request()
