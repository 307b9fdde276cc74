"""Headless Chromium, driven through a pair of pipes, for pages in local files."""

import json
import os
import select
import subprocess

from harness import PATIENCE_S
from servers import find_program


class Browser:
    """One tab. `events` holds what the browser announced since the last `open`."""

    def __init__(self, profile):
        chromium = find_program("chromium")
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()
        # It takes its commands on descriptor 3 and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", chromium, "--headless",
             "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
             "--disable-background-networking", "--disable-component-update",
             "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
             f"--user-data-dir={profile}", "about:blank"],
            stdin=commands, stdout=replies)
        os.close(commands)
        os.close(replies)
        self.unread, self.calls, self.events, self.session = b"", 0, [], {}

    def __enter__(self):
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Network", "Log":
            self.call(f"{domain}.enable")
        return self

    def __exit__(self, *_):
        os.close(self.commands)  # which makes it quit
        try:
            self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
            os.close(self.replies)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.replies], [], [], PATIENCE_S)[0], "Chromium is silent"
            chunk = os.read(self.replies, 1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        """Sends one command of the DevTools protocol, and returns its result."""
        self.calls += 1
        command = {"id": self.calls, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in message, message
        return message["result"]

    def announced(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, width=1100, scheme="light", media="screen", scale=1):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=800,
                  deviceScaleFactor=scale, mobile=False)
        self.call("Emulation.setEmulatedMedia", media=media,
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events = []
        assert "errorText" not in self.call("Page.navigate", url=path.as_uri())
        while not self.announced("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")
