"""The MCP server of one episode. It only passes each call of a tool on to the actor."""

import asyncio
import queue
from concurrent.futures import Future
from typing import Any, NamedTuple

from mcp import types
from mcp.server.lowlevel import Server
from starlette.applications import Starlette
from starlette.routing import Route

_ABOUT = "A text game. Call look first, and then act until the episode is over."
_COMMAND = {"command": {"type": "string", "description": "One command, as the world expects it."}}
_TOOLS = [
    types.Tool(
        name="look",
        description="Shows the rules, the objective and the episode so far. It takes no step.",
        input_schema={"type": "object", "properties": {}},
        annotations=types.ToolAnnotations(read_only_hint=True),
    ),
    types.Tool(
        name="act",
        description="Plays one command, which takes a step, and shows what came of it.",
        input_schema={"type": "object", "properties": _COMMAND, "required": ["command"]},
        annotations=types.ToolAnnotations(destructive_hint=False, open_world_hint=False),
    ),
]


class ToolCall(NamedTuple):
    command: str | None  # None for a look.
    result: Future[str]


def game_app(path: str, calls: "queue.SimpleQueue[Any]", beside: list[Route]) -> Starlette:
    async def list_tools(context: Any, asked: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_TOOLS)

    async def call_tool(context: Any, asked: types.CallToolRequestParams) -> types.CallToolResult:
        command = (asked.arguments or {}).get("command") if asked.name == "act" else None
        said, is_valid = "Call look, or act with a command.", asked.name == "look"
        if is_valid := is_valid or (isinstance(command, str) and bool(command.strip())):
            calls.put(call := ToolCall(command and command.strip(), Future()))
            said = await asyncio.shield(asyncio.wrap_future(call.result))
        text = types.TextContent(text=said.encode(errors="replace").decode())
        return types.CallToolResult(content=[text], is_error=not is_valid)

    server = Server("game", instructions=_ABOUT, on_list_tools=list_tools, on_call_tool=call_tool)
    return server.streamable_http_app(
        streamable_http_path=path,
        json_response=True,
        stateless_http=True,
        custom_starlette_routes=beside,
    )
