"""`monro serve`: the dashboard under gunicorn."""

import argparse
import os
import subprocess
import sys
from threading import Thread
from typing import IO, Any

lazy from gunicorn.app.base import BaseApplication

lazy from monro.app import server
lazy from monro.model.demo.warm_up import run_example_forecast
lazy from monro.pages.shell import network, sign_in
lazy from monro.workspace import accounts
lazy from monro.workspace.storage import home

COMPILER_NICENESS = 10
WORKERS = 2
THREADS = 12  # far more than `turns.SEATS`, so that a quick request never waits for a thread


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8050, help="the port to listen on (default: %(default)s)")


def spawn_compiler() -> IO[bytes]:
    """Fill numba's cache of forecast kernels in a low-priority process, and return a pipe that closes at its exit.

    Compiling inside a worker would hold the GIL for seconds, and delay its pages.
    """
    command = [sys.executable, "-P", "-m", "monro.model.demo.warm_up"]
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    os.setpriority(os.PRIO_PROCESS, process.pid, max(COMPILER_NICENESS, os.getpriority(os.PRIO_PROCESS, 0)))
    assert process.stdout
    return process.stdout


def load_kernels(compiler_output: IO[bytes]) -> None:
    """Wait for the compiler's process to exit, then load the forecast kernels into this worker."""
    while os.read(compiler_output.fileno(), 1):
        pass
    run_example_forecast()


def run(arguments: argparse.Namespace) -> None:
    application = server  # resolve the lazy import before gunicorn forks, so that startup runs once
    closed = network.public_url() or not network.is_loopback(arguments.host) or accounts.exist()
    if closed and (token := accounts.setup_token()):
        sign_in.announce(token)
    host = f"[{arguments.host}]" if ":" in arguments.host else arguments.host
    address = f"{host}:{arguments.port}"
    compiler_output = spawn_compiler()
    settings = {
        "bind": address,
        "workers": WORKERS,
        "threads": THREADS,
        "graceful_timeout": 3,
        "loglevel": "warning",
        "control_socket_disable": True,
        "post_worker_init": lambda _: Thread(target=load_kernels, args=[compiler_output], daemon=True).start(),
        "when_ready": lambda _: print(f"Monro is at http://{address} (workspace: {home()})", file=sys.stderr),
    }

    class Application(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name, value in settings.items():
                self.cfg.set(name, value)

        def load(self) -> Any:
            return application

    Application().run()
