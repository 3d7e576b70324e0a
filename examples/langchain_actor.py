"""A LangChain agent, with a tool of its own, as the actor.

mulligan run household --actor langchain_actor.py:LangChainActor --model NAME

Its own client is pointed at the run's proxy, so its calls are counted, and replayed on resume.
"""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


class LangChainActor:
    def __init__(self, base_url, api_key):
        self.llm = ChatOpenAI(base_url=base_url, api_key=api_key)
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
