"""A LlamaIndex agent as the actor, on the run's own model, so that its calls are metered.

mulligan run household --model NAME --actor llamaindex_actor.py:LlamaIndexActor
"""

import asyncio
from typing import Any

from llama_index.core.agent.workflow import ReActAgent
from llama_index.core.llms import CompletionResponse, CustomLLM, LLMMetadata


class RunModel(CustomLLM):
    ask: Any

    @property
    def metadata(self):
        return LLMMetadata(context_window=128_000)

    def complete(self, prompt, formatted=False, **options):
        return CompletionResponse(text=self.ask(prompt))

    def stream_complete(self, prompt, formatted=False, **options):
        yield self.complete(prompt)


class LlamaIndexActor:
    def __init__(self, model):
        self.llm = RunModel(ask=model)

    def act(self, view):
        def list_commands() -> str:
            """The commands that work right now."""
            return "\n".join(view.admissible or ["Unknown."])

        async def answer():
            agent = ReActAgent(llm=self.llm, tools=[list_commands], streaming=False)
            return await agent.run("\n\n".join([*brief, *story, "Answer with one command only."]))

        brief = [view.instructions, view.objective, *view.lessons, view.intro]
        story = [f"> {turn.action}\n{turn.observation}" for turn in view.history]
        return str(asyncio.run(answer())).strip()
