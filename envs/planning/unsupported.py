"""What lies beyond classical planning, by the word that gives it away."""

from mulligan.envs.pddl.syntax import GameError, Tree, show

NUMERIC = "numeric fluents other than (increase (total-cost) ...)"
OBJECT_FLUENTS = "object fluents"
TIMED = "timed initial literals"
_OPEN_WORLDS = "open worlds"

_FEATURES = {
    "durative actions": ":durative-action",
    "derived predicates": ":derived :axiom",
    "processes and events": ":process :event",
    "hierarchical tasks": ":task :method :htn",
    "constraints": ":constraints :safety always sometime at-most-once",
    _OPEN_WORLDS: ":open-world :true-negation",
    "rewards": ":goal-reward",
    "sensing actions": ":observe",
    "local variables": ":vars",
    "preferences": "preference",
    "probabilistic effects": "probabilistic",
    "non-deterministic (oneof) outcomes": "oneof",
    "uncertain initial states": "unknown",
    NUMERIC: "< <= > >= assign increase decrease scale-up scale-down",
}
FEATURES = {word: feature for feature, words in _FEATURES.items() for word in words.split()}


def unsupported(feature: str, tree: Tree) -> GameError:
    return GameError(
        f"{feature} are not supported, and it has {show(tree)}. Use a classical (STRIPS or ADL) "
        "version of the domain"
    )


def refuse_keywords(section: Tree) -> None:
    """Of a section's own words, as `:derived` in `(:derived ...)` or `:vars` in an action."""
    for word in section:
        feature = FEATURES.get(word) if isinstance(word, str) and word.startswith(":") else None
        # To require a feature is not to use it, unless it has no syntax of its own.
        if feature and (section[0] != ":requirements" or feature == _OPEN_WORLDS):
            raise unsupported(feature, word)
