"""An agent of the OpenAI Agents SDK that keeps notes. Run it with: mulligan exam note_taker.toml"""

import asyncio
import os
from pathlib import Path

from agents.mcp import MCPServerStreamableHttp

from agents import Agent, RunConfig, Runner, function_tool, set_tracing_disabled

NOTES = Path("notes.md")  # The working folder is all that lasts from one episode to the next.
BRIEF = """You play one episode of a text game. First read your notes and look at the game.
Then act until the episode is over. Last, add a note on whatever will help in later episodes."""


@function_tool
def read_notes() -> str:
    """All your notes from earlier episodes."""
    return NOTES.read_text() if NOTES.exists() else "You have no notes yet."


@function_tool
def add_note(text: str) -> str:
    """Keep a note for later episodes."""
    with NOTES.open("a") as notes:
        print(text, file=notes)
    return "Kept."


async def main():
    set_tracing_disabled(True)
    address = {"url": os.environ["MULLIGAN_MCP_URL"], "timeout": 300}
    async with MCPServerStreamableHttp(address, client_session_timeout_seconds=300) as game:
        # Its client finds the proxy in $OPENAI_BASE_URL and $OPENAI_API_KEY.
        agent = Agent(
            "player", instructions=BRIEF, tools=[read_notes, add_note], mcp_servers=[game]
        )
        lenient = RunConfig(tool_not_found_behavior="return_error_to_model")
        await Runner.run(agent, "Play.", max_turns=None, run_config=lenient)


asyncio.run(main())
