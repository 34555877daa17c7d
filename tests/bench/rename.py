"""A rename with 1,000 uses among 3,000 files of 150 lines: `python3 -m bench.rename`."""

import tempfile
import time

from support.project import Project
from support.scripted import Server

FILLER = "".join(f"def other_{n}(value):\n    return value + {n}\n\n" for n in range(50))
USER = "from shop.prices import unit_price\n\n" + "".join(f"P{n} = unit_price({n})\n" for n in range(4))


def main() -> None:
    files = {f"shop/part{n // 50}/file{n}.py": (USER if n < 250 else "") + FILLER for n in range(3000)}
    files |= {"shop/__init__.py": "", "shop/prices.py": "def unit_price(count):\n    return count\n"}
    server = Server(lambda request: " rename" if "Kind:" in str(request.body) else '("unit_price", "cost")')
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder, [{"id": "cost", "title": "Rename unit_price to cost"}], files)
        started = time.monotonic()
        ran = project.run("up", server.flag)
        assert ran.returncode == 0, ran.stderr
        print(f"{time.monotonic() - started:.1f} s for the whole run: {project.events('landed')[0]['summary']}")


if __name__ == "__main__":
    main()
