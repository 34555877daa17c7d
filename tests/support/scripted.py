"""A model server on loopback whose replies come from a function."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

FINISH = ("finish", {"summary": "Done."})


def comply(request):
    """Writes the file that a `file_task` asks for."""
    return FINISH if request.turn else ("write_file", {"path": f"out/{request.task}", "content": "done\n"})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        page = {
            "/v1/models": {"data": [{"id": self.server.name, "owned_by": "llamacpp"}]},
            "/props": {"total_slots": self.server.slots, "default_generation_settings": {"n_ctx": 32768}},
        }.get(self.path)
        self.reply(503 if self.server.is_down else 200 if page else 404, json.dumps(page))

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        body = json.loads(raw)
        request = SimpleNamespace(
            body=body,
            size=len(raw),
            task=self.headers["x-smallcode-task"],
            attempt=int(self.headers.get("x-smallcode-attempt", 0)),
            prompt=self.headers["x-smallcode-prompt"],
            turn=sum(message["role"] == "assistant" for message in body["messages"]),
        )
        self.server.sizes.append(request.size)
        time.sleep(self.server.seconds)
        if self.server.is_down:
            self.close_connection = True
            return
        answer = self.server.script(request)
        if isinstance(answer, str):
            delta, finish = {"role": "assistant", "content": answer}, "stop"
        else:
            function = {"name": answer[0], "arguments": json.dumps(answer[1])}
            call = {"index": 0, "id": f"call{request.turn}", "type": "function", "function": function}
            delta, finish = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
        usage = {"prompt_tokens": request.size // 4, "completion_tokens": 20, "total_tokens": request.size // 4 + 20}
        choice = {"index": 0, "finish_reason": finish}
        whole = {"id": "1", "created": 0, "model": self.server.name, "usage": usage}
        if body.get("stream"):
            chunk = json.dumps({**whole, "choices": [{**choice, "delta": delta}]})
            self.reply(200, f"data: {chunk}\n\ndata: [DONE]\n\n", "text/event-stream")
        else:
            self.reply(200, json.dumps({**whole, "choices": [{**choice, "message": delta}]}))


class Server(ThreadingHTTPServer):
    """`script` returns text, or a tool's name and its arguments. Each reply takes `seconds`."""

    request_queue_size = 256

    def __init__(self, script=comply, name="coder", slots=4, seconds=0.0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.name, self.slots, self.seconds = script, name, slots, seconds
        self.is_down, self.sizes = False, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.flag = f"--model={name}@{self.url}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """Clients are killed on purpose."""
