"""Headless Chromium, driven through a pair of pipes. It has no port, and every host name fails to resolve."""

import base64
import fcntl
import io
import json
import os
import pathlib
import select
import signal
from typing import Any

import numpy as np
from PIL import Image

Point = tuple[float, float]

PATIENCE = 300  # seconds for any one answer

FLAGS = [
    "--headless=new",
    "--remote-debugging-pipe",
    "--no-sandbox",
    "--no-zygote",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-crash-reporter",
    "--disable-extensions",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--password-store=basic",
    "--force-color-profile=srgb",
    # On a slow machine, input must not be dropped, nor the page paused.
    "--allow-pre-commit-input",
    "--disable-hang-monitor",
    "--disable-renderer-backgrounding",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
]

# Two frames let the page see a new size. Then it says itself when it has painted, or why it cannot.
SETTLE = """(async () => {
    await new Promise(requestAnimationFrame);
    do {
        await new Promise(requestAnimationFrame);
        const message = document.getElementById('message');
        if (message.textContent.includes('cannot'))
            throw new Error(message.textContent);
    } while (document.getElementById('stage').getAttribute('aria-busy') !== 'false');
})()"""


def high_pipe() -> list[int]:
    """Its ends are clear of 3 and 4, which Chromium wants."""
    ends = os.pipe()
    moved = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in ends]
    for end in ends:
        os.close(end)
    return moved


class Browser:
    def __init__(self, folder: pathlib.Path) -> None:
        its_input, self.output = high_pipe()
        self.input, its_output = high_pipe()
        self.log = folder / "chromium.log"
        self.pid = os.posix_spawnp(
            "chromium",
            ["chromium", *FLAGS, f"--user-data-dir={folder}/profile", "about:blank"],
            {"PATH": os.environ["PATH"], "HOME": str(folder), "DBUS_SESSION_BUS_ADDRESS": "disabled:",
             "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"},
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 1, self.log, os.O_WRONLY | os.O_CREAT, 0o600),
                (os.POSIX_SPAWN_DUP2, 1, 2),
                (os.POSIX_SPAWN_DUP2, its_input, 3),
                (os.POSIX_SPAWN_DUP2, its_output, 4),
            ],
            setpgroup=0,
        )
        os.close(its_input)
        os.close(its_output)
        self.unread = b""
        self.calls = 0
        self.session: dict[str, str] = {}
        self.events: list[Any] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")
        self.resize(1100, 760)

    def close(self) -> None:
        """Closing the pipe makes it quit in good order. Its group then holds only what would linger."""
        os.close(self.output)
        while select.select([self.input], [], [], 30)[0] and os.read(self.input, 1 << 16):
            pass
        os.close(self.input)
        os.killpg(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            ready = select.select([self.input], [], [], PATIENCE)[0]
            more = os.read(self.input, 1 << 20) if ready else b""
            assert more, f"Chromium does not answer:\n{self.log.read_text()}"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **params: Any) -> Any:
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        os.write(self.output, json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in reply, (method, reply)
        return reply["result"]

    def seen(self, method: str) -> list[Any]:
        return [event["params"] for event in self.events if event["method"] == method]

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in reply, (expression, reply)
        return reply["result"].get("value")

    def settle(self) -> None:
        self.evaluate(SETTLE)

    def until(self, condition: str) -> None:
        self.evaluate(f"(async () => {{ while (!({condition})) await new Promise(requestAnimationFrame); }})()")

    def resize(self, width: int, height: int, density: float = 1) -> None:
        self.density = density
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=density,
                  mobile=False)

    def open(self, path: pathlib.Path) -> None:
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self.events = []
        loader = self.call("Page.navigate", url=path.as_uri())["loaderId"]
        while not any(e["name"] == "load" and e["loaderId"] == loader for e in self.seen("Page.lifecycleEvent")):
            self.receive()
        assert not self.faults(), self.faults()
        self.settle()

    def faults(self) -> list[Any]:
        """Since open(): exceptions, complaints such as a refused load, and requests for anything but the page."""
        complaints = [e for e in self.seen("Log.entryAdded") if e["entry"]["level"] == "error"]
        return self.seen("Runtime.exceptionThrown") + complaints + self.seen("Network.requestWillBeSent")[1:]

    def of(self, selector: str, expression: str) -> Any:
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).{expression}")

    def text(self, selector: str) -> str:
        return self.of(selector, "textContent")

    def box(self, selector: str) -> dict[str, float]:
        return self.of(selector, "getBoundingClientRect().toJSON()")

    def shows(self, selector: str) -> bool:
        return self.box(selector)["width"] > 0

    def mouse(self, kind: str, x: float, y: float, **more: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **more)

    def drag(self, start: Point, end: Point, clicks: int = 1) -> None:
        self.mouse("Moved", *start)
        self.mouse("Pressed", *start, button="left", clickCount=clicks)
        if end != start:
            self.mouse("Moved", *end, button="left", buttons=1)
        self.mouse("Released", *end, button="left", clickCount=clicks)
        self.settle()

    def middle(self, selector: str) -> Point:
        box = self.box(selector)
        assert box["width"], f"{selector} is hidden"
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def click(self, selector: str, clicks: int = 1) -> None:
        point = self.middle(selector)
        self.drag(point, point, clicks)

    def press(self, *keys: str) -> None:
        codes = {"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
        for key in keys:
            for kind in "rawKeyDown", "keyUp":
                self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=codes.get(key, 0))
        self.settle()

    def slide(self, selector: str, steps: int) -> None:
        """The last step is a key, which is what the page hears of."""
        self.of(selector, f"step{'Up' if steps > 0 else 'Down'}({abs(steps) - 1})")
        self.of(selector, "focus()")
        self.press("ArrowRight" if steps > 0 else "ArrowLeft")
        self.of(selector, "blur()")

    def screenshot(self) -> np.ndarray:
        """Rows of RGB."""
        png = base64.b64decode(self.call("Page.captureScreenshot", optimizeForSpeed=True)["data"])
        return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)
