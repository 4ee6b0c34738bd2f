"""A FastMCP server on stdio, whose notes are saved only when it shuts down."""

import asyncio
import os
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

from fastmcp import FastMCP
from fastmcp.tools import ToolResult
from fastmcp.utilities.types import Audio, File

notes = []


@asynccontextmanager
async def lifespan(server):
    yield
    await asyncio.sleep(0.5)
    Path("notes.txt").write_text("\n".join(notes))


server = FastMCP("tools", instructions="Notes are kept in order.", lifespan=lifespan)


@server.tool
def note(text: str) -> list[str]:
    if text == "crash":
        os._exit(3)
    notes.append(text)
    return notes


@server.tool
def orders() -> ToolResult:
    return ToolResult(content="Found 2 orders.", structured_content={"ids": [7, 9]})


@server.tool
def export():
    silence = b"RIFF$\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0@\x1f\0\0@\x1f\0\0\x01\0\x08\0data\0\0\0\0"
    return [File(data=b"id\n7\n", name="orders", format="csv"), Audio(data=silence, format="wav")]


@server.tool
def orphan() -> int:
    """Leaves a process without its parent, and returns how many zombies grsc has."""
    subprocess.run(["/bin/sh", "-c", ": &"], check=True)
    zombies = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
        except OSError:
            continue
        zombies += state == "Z" and int(parent) == os.getppid()
    return zombies


server.run(show_banner=False)
