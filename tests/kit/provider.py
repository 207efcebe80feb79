"""A stand-in for the paid model APIs, on loopback. It speaks OpenAI's and Anthropic's.

    with Provider(serves="gpt-5") as provider:
        repo.env |= provider.variables("openai/gpt-5")
        provider.answers = lambda asked: violated("return 0")

`answers` gets what was asked and returns one answer for every clause, a list with one for each, or the reply's text.
"""

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from kit.tools import needs_packages


def answer(status, quote="", looked_for=(), reason="So it reads."):
    return {"reason": reason, "status": status, "quote": quote, "looked_for": list(looked_for)}


def met(quote):
    return answer("met", quote)


def violated(quote):
    return answer("violated", quote)


def missing(*looked_for):
    return answer("missing", looked_for=looked_for)


def content(asked):
    """Finds every clause met, and quotes the work's longest line."""
    return met(max(asked.work.splitlines(), key=len)[:200])


@dataclass
class Asked:
    path: str
    headers: dict
    body: dict

    @property
    def user(self):
        return self.body["messages"][-1]["content"]

    @property
    def schema(self):
        if "output_config" in self.body:
            return self.body["output_config"]["format"]["schema"]
        return self.body["response_format"]["json_schema"]["schema"]

    @property
    def work(self):
        return "\n".join(text for _, text in re.findall(r"(?ms)^BEGIN (\w+) [^\n]*\n(.*?)\nEND \1$", self.user))


class Provider:
    def __init__(self, answers=content, serves=None):
        self.answers = answers
        self.serves = serves  # the model that replies name; by default the one requested
        self.edit = lambda body: None  # changes a reply before it is sent
        self.failures = []  # (status, body, headers), each sent once in place of a reply
        self.asked = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        needs_packages("anthropic", "openai")
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def variables(self, judge="openai/gpt-5", role="TRUEGREEN_JUDGE", **settings):
        named = {f"{role}_{name.upper()}": str(value) for name, value in {"url": self.url, **settings}.items()}
        return {role: judge, **named}

    def respond(self, asked):
        self.asked.append(asked)
        if self.failures:
            return self.failures.pop(0)
        text = self._text(asked)
        read, written = len(json.dumps(asked.body["messages"]) + asked.body.get("system", "")) // 4, len(text) // 4
        body = {"id": f"reply-{len(self.asked)}", "model": self.serves or asked.body["model"]}
        if asked.path.endswith("/messages"):
            body |= {"type": "message", "content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
            body["usage"] = {"input_tokens": read, "output_tokens": written}
        else:
            body["choices"] = [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]
            body["usage"] = {"prompt_tokens": read, "completion_tokens": written}
        self.edit(body)
        return 200, body, {}

    def _text(self, asked):
        said, keys = self.answers(asked), asked.schema["required"]
        if isinstance(said, str):
            return said
        return json.dumps(dict(zip(keys, said if isinstance(said, list) else [said] * len(keys), strict=True)))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        status, reply, extra = self.server.provider.respond(Asked(self.path, headers, body))
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": str(len(data)), "retry-after-ms": "1"}
        for name, value in (usual | extra).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        """Quiet."""
