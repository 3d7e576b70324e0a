"""A LangChain agent, with a tool of its own, as the actor.

mulligan run household --actor langchain_actor.py:LangChainActor

It talks to its endpoint itself ($OPENAI_BASE_URL, $OPENAI_API_KEY, $AGENT_MODEL), so Mulligan
neither meters nor replays its calls. llamaindex_actor.py shows how to route them through the run.
"""

import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


class LangChainActor:
    def __init__(self):
        self.llm = ChatOpenAI(model=os.environ["AGENT_MODEL"])
        self.messages = []

    def act(self, view):
        def list_commands() -> str:
            """The commands that work right now."""
            return "\n".join(view.admissible or ["Unknown."])

        brief = [view.instructions, view.objective, *view.lessons, "Answer with one command only."]
        agent = create_agent(self.llm, [list_commands], system_prompt="\n\n".join(brief))
        state = agent.invoke({"messages": [*self.messages, ("user", view.observation)]})
        self.messages = state["messages"]
        return self.messages[-1].text.strip()
