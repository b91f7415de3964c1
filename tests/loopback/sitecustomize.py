"""Python runs this in every process of the tests' Ray cluster. It refuses, and notes, any address but loopback."""

import sys
from pathlib import Path


def refuse_other_hosts(event, arguments):
    host = None
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    if host not in (None, "127.0.0.1", "localhost"):
        with (Path.home() / "refused.log").open("a") as log:
            print(sys.argv[:1], event, host, file=log)
        raise PermissionError(f"{host} is not loopback")


sys.addaudithook(refuse_other_hosts)
