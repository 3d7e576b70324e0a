"""The kinds that secrets attach to. No word is in two lists, or elsewhere in the house."""

_MATERIALS = """
    brass porcelain pewter ivory copper jade walnut marble silver amber slate tin crystal bronze
    ebony clay leather coral iron onyx wicker horn alabaster zinc bamboo granite enamel teak opal
    nickel cork basalt lacquer maple quartz steel rosewood agate plaster cedar
"""
_PATTERNS = """
    striped spotted chequered flowered starry wavy zigzag tartan paisley speckled dappled latticed
    feathered scalloped spiralled brindled leafy mottled herringbone pinwheel fluted braided veined
    honeycomb ribbed dimpled swirled banded freckled scaly ferny quilted ruffled sunburst chevron
    harlequin cloudy rippled tasselled mosaic
"""
_ROOMS = """
    parlour library conservatory nursery orangery chapel armoury ballroom boudoir buttery cellar
    cloakroom dairy den kitchen larder laundry lodge lounge office porch salon snug solarium studio
    vestry workshop aviary bakehouse brewhouse boathouse darkroom gunroom schoolroom stillroom
    strongroom sunroom taproom refectory vestibule
"""


def _with_prefixes(words: str, prefixes: str) -> list[str]:
    """Only a very large world gets past the plain words."""
    plain = words.split()
    return plain + [f"{prefix}-{word}" for prefix in prefixes.split() for word in plain]


KINDS = {
    "material": _with_prefixes(_MATERIALS, "dutch irish spanish persian"),
    "pattern": _with_prefixes(_PATTERNS, "red blue green yellow"),
    "room": _with_prefixes(_ROOMS, "old new great little"),
}
THINGS = "jug bowl vase teapot inkwell casket goblet tureen urn platter thimble flask".split()
