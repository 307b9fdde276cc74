"""A file server on 127.0.0.1 that keeps what it is sent in memory, and misbehaves on request."""

import collections
import http.server
import socket
import struct
import threading
import urllib.parse

Request = collections.namedtuple("Request", "method path target headers")


def answer(status, body=b"", **headers):
    return lambda handler: handler.answer(status, body, **headers)


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.close_connection = True


def stall(handler):
    handler.server.closing.wait()
    handler.close_connection = True


def cut_short(handler):
    """Sends more than the file holds, but less than it announces."""
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 900000\r\n\r\n" + b"x" * 800000)
    handler.close_connection = True


def endless(status, chunk, pause_s):
    def send(handler):
        handler.wfile.write(b"HTTP/1.1 %d So\r\n\r\n" % status)
        while not handler.server.closing.wait(pause_s):
            handler.wfile.write(chunk)
    return send


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def behave(self):
        files, folders = self.server.files, self.server.folders
        if self.command == "GET":
            self.answer(*((200, files[self.name]) if self.name in files else (404, b"absent")))
        elif self.command == "DELETE":
            self.answer(404 if files.pop(self.name, None) is None else 204)
        elif folders is not None and self.name.rstrip("/").rpartition("/")[0] not in folders:
            self.answer(409)
        elif self.command == "MKCOL" and folders is None:
            self.answer(405)
        elif self.command == "MKCOL":
            status = 405 if self.name.rstrip("/") in folders else 201
            folders.add(self.name.rstrip("/"))
            self.answer(status)
        elif self.headers["If-None-Match"] == "*" and self.name in files:
            self.answer(412)
        else:
            files[self.name] = self.body
            self.answer(201)

    def do_GET(self):
        self.name = urllib.parse.unquote(self.path, errors="surrogateescape")
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.requests.append(Request(self.command, self.name, self.path, self.headers))
        for method, ending, actions in self.server.faults:
            if method == self.command and self.name.endswith(ending) and (
                    action := next(actions, None)):
                return action(self)
        self.behave()

    do_PUT = do_DELETE = do_MKCOL = do_GET

    def log_message(self, *arguments):
        pass


class MockServer(http.server.ThreadingHTTPServer):
    """`files` is by path. If `folders` is a set, a file needs its folder, as in WebDAV."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.folders, self.requests, self.faults = {}, None, [], []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def fail(self, method, ending, actions):
        """The next requests whose paths end so get `actions`, one each, and no other answer."""
        self.faults.append((method, ending, iter(actions)))

    def paths(self, method):
        return [request.path for request in self.requests if request.method == method]

    def below(self, folder):
        return {path[len(folder) + 1:]: content for path, content in self.files.items()
                if path.startswith(folder + "/")}

    def shutdown_request(self, request):
        request.close()  # without a FIN before it, so that `reset` is one

    def handle_error(self, request, address):
        pass  # clients hang up on purpose

    def __exit__(self, *details):
        self.closing.set()
        self.shutdown()
        self.server_close()
