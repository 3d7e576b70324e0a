"""A memory that learns across tasks: one list of rules, which the model revises after a failure.

mulligan run house_rules.toml --model NAME
"""

PROMPT = """Here are the rules that you keep for a family of text games, and a new lesson.
Write the rules again, at most five short lines, adding only what would help in any of the games.

Rules:
{rules}

Lesson:
{lesson}"""


class HouseRules:
    def __init__(self, model):  # The run's own model: metered, and replayed on resume.
        self.model = model
        self.rules = ""

    def recall(self, episode):
        return [self.rules] if self.rules else []

    def remember(self, episode):
        if episode.lesson:
            self.rules = self.model(PROMPT.format(rules=self.rules, lesson=episode.lesson))
