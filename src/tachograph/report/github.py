"""A repository's issues, through GitHub's REST API."""

import re
from collections.abc import Iterator
from typing import Any

import requests

from tachograph.errors import TachographError
from tachograph.text import one_line

_TIMEOUT = 30  # seconds


class Repository:
    def __init__(self, api: str, name: str, token: str) -> None:
        if not re.fullmatch(r"[\w-]+/[\w.-]+", name):
            raise TachographError(f"--repository takes OWNER/NAME; got {name!r}")
        self._api, self._token = api.rstrip("/"), token.strip()
        self._issues = f"{self._api}/repos/{name}/issues"

    def issues(self, state: str) -> Iterator[dict[str, Any]]:
        """Oldest first, so that one opened meanwhile shifts no page."""
        url: str | None = f"{self._issues}?state={state}&per_page=100&sort=created&direction=asc"
        while url:
            if not url.startswith(f"{self._api}/"):
                raise TachographError(f"the next page of issues is not at {self._api}, so it gets no token")
            reply = self._request("GET", url)
            yield from (issue for issue in reply.json() if "pull_request" not in issue)
            url = reply.links.get("next", {}).get("url")

    def open(self, title: str, body: str) -> int:
        return self._request("POST", self._issues, title=title, body=body).json()["number"]

    def edit(self, number: int, **fields: str) -> None:
        self._request("PATCH", f"{self._issues}/{number}", **fields)

    def comment(self, number: int, body: str) -> None:
        self._request("POST", f"{self._issues}/{number}/comments", body=body)

    def _request(self, method: str, url: str, **fields: str) -> requests.Response:
        """Nothing is retried, since a request that timed out may have opened its issue."""
        accept = {"Accept": "application/vnd.github+json"}
        reply = requests.request(
            method, url, json=fields or None, headers=accept, auth=self._sign, timeout=_TIMEOUT
        )
        if not reply.ok:
            advice = " The token needs `issues: write`." * (reply.status_code in (403, 404))
            raise TachographError(
                f"GitHub answered {method} {url} with {reply.status_code}: {one_line(reply.text)}{advice}"
            )
        return reply

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """As `auth`, so that an entry in ~/.netrc does not replace the token."""
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request
