#!/opt/tvnn/bin/python -IS
"""Usage: tvnn-probe PORT PATH. Succeeds if this container answers 200 there."""

import sys
from http.client import HTTPConnection, HTTPException

port, path = sys.argv[1:]
# Not urllib, which would send the probe to the proxy that many sites set in every container.
connection = HTTPConnection("127.0.0.1", int(port), timeout=4)
try:
    connection.request("GET", path)
    status = connection.getresponse().status
except (OSError, HTTPException) as error:
    sys.exit(f"{path} on port {port}: {error}")
sys.exit(0 if status == 200 else f"{path} on port {port}: status {status}")
