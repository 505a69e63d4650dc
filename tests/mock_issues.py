"""A stand-in for GitHub's API for issues, on a local port."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

PAGE = 2


class Issues(BaseHTTPRequestHandler):
    """The issues of o/r, two to a page."""

    def answer(self):
        issues, url = self.server.issues, urlsplit(self.path)
        fields = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, reply, link = 200, {}, None
        if self.headers["Authorization"] != "Bearer secret":
            status, reply = 403, {"message": "Resource not accessible by integration"}
        elif self.command == "GET":
            query = {key: value for key, (value,) in parse_qs(url.query).items()}
            page, own = int(query.get("page", 0)), [i for i in issues if i["state"] == query["state"]]
            reply = own[PAGE * page : PAGE * (page + 1)]
            if own[PAGE * (page + 1) :]:
                link = f"{self.server.url}/repositories/1/issues?state={query['state']}&page={page + 1}"
        elif url.path == "/repos/o/r/issues":
            reply = self.server.add(**fields)
        else:
            issue = issues[int(url.path.split("/")[5]) - 1]
            issue.update(fields) if self.command == "PATCH" else issue["comments"].append(fields["body"])
        self.send_response(status)
        if link:
            self.send_header("Link", f'<{link}>; rel="next"')
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving_issues():
    with HTTPServer(("127.0.0.1", 0), Issues) as server:
        server.issues, server.url = [], f"http://127.0.0.1:{server.server_port}"

        def add(**fields):
            usual = {"state": "open", "user": {"type": "Bot"}, "author_association": "NONE", "comments": []}
            server.issues.append({"number": len(server.issues) + 1, "body": None, **usual, **fields})
            return server.issues[-1]

        server.add = add
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
