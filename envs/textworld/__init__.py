"""TextWorld's generated games, and users' own story files."""

from mulligan.envs.textworld.files import StoryFiles
from mulligan.envs.textworld.generated import Coins, Cooking, Quest, Treasure

__all__ = ["Coins", "Cooking", "Quest", "StoryFiles", "Treasure"]
