"""The route that takes an upload straight into its visitor's workspace."""

import shutil
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from toklab.app.server.visitors.limits import MB
from toklab.app.server.visitors.storage import disk_use
from toklab.app.server.visitors.workspace import Upload, Workspace, Workspaces
from toklab.core.errors import ToklabError

PATH = "/toklab/upload"
SHORTEST_SECRET = 16


def route(workspaces: Workspaces) -> Route:
    """`PUT PATH?file=ID/NAME&use=corpus`, with the file as the body."""

    async def receive(request: Request) -> Response:
        secret = request.headers.get("x-toklab-visitor", "")
        length = request.headers.get("content-length", "")
        if len(secret) < SHORTEST_SECRET or not length.isdecimal():
            return JSONResponse({"error": "An upload must state its visitor and length."}, 400)
        workspace, reference = workspaces.get(secret), request.query_params.get("file", "")
        try:
            name = _file_name(reference)
            folder = await run_in_threadpool(_folder_for, workspace, int(length))
            await _write(request, folder / name)
        except ToklabError as error:
            return JSONResponse({"error": str(error)})
        is_corpus = request.query_params.get("use") == "corpus"
        workspace.add_upload(reference, Upload(folder / name, is_corpus))
        return JSONResponse({})

    return Route(PATH, receive, methods=["PUT"])


def _file_name(reference: str) -> str:
    name = reference.partition("/")[2]
    if not name.strip(".") or any(character in name for character in "/\\\0"):
        raise ToklabError(f"{name!r} is not a file name. Rename the file.")
    return name.replace(":", "_")  # on Windows a colon names a drive


def _folder_for(workspace: Workspace, size: int) -> Path:
    limits = workspace.limits
    limits.check("upload_mb", size / MB)
    workspace.check_disk(size)
    if limits.public and disk_use(workspace.storage.root) + size > limits.disk_mb * MB:
        raise ToklabError("This server has no room for uploads now. Try again later.")
    return workspace.new_folder(private=True)


async def _write(request: Request, file: Path) -> None:
    try:
        with file.open("wb") as opened:
            async for chunk in request.stream():
                opened.write(chunk)
    except (OSError, ClientDisconnect) as error:
        shutil.rmtree(file.parent, ignore_errors=True)
        cause = getattr(error, "strerror", "the connection broke")
        raise ToklabError(f"{file.name} could not be stored: {cause}.") from error
