"""Checks that an installed `tailor`, away from the checkout, serves styled pages and finishes a run.

python -m tests.installed_demo PATH_TO_TAILOR
"""

import os
import re
import sys
import tempfile
from pathlib import Path

from tests.support.servers import Process, wait_until
from tests.support.web_client import WebClient


def check_demo(demo):
    client = WebClient(demo.url)
    client.sign_in("admin", re.search(r"admin +(\w+)", demo.output)[1])
    assets = re.findall(r'"(/static/[^"]+)"', client.get("/"))
    assert "/static/tailor.css" in assets
    assets += [f"/static/{name}" for name in re.findall(r'@import "(.+?)"', client.get("/static/tailor.css"))]
    assert all(client.get(asset) for asset in assets)

    client.post("/projects/1/runs/", {})
    run_page = client.path
    demo.wait_for_output(r"run\.execute\) (finished|failed)")
    assert "failed" not in demo.output, demo.output
    wait_until(lambda: "<svg" in client.get(run_page))
    print(f"The demo served {len(assets)} assets and finished a run.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        command = [Path(sys.argv[1]).resolve(), "demo", "--port", "0"]
        demo = Process(command, Path(directory, "log"), cwd=directory, env={"PATH": os.environ["PATH"]})
        try:
            check_demo(demo)
        finally:
            demo.stop()
