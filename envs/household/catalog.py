"""What households are furnished with."""

from typing import NamedTuple


class Room(NamedTuple):
    fixtures: list[str]  # One of each.
    furniture: list[str]  # Drawn from until the room is full, so a repeated kind is likelier.
    things: dict[str, list[str]]  # Each kind with the places where it is usually kept.
    has_lamp: bool = False


def _kept(*groups: tuple[str, str]) -> dict[str, list[str]]:
    return {kind: places.split() for kinds, places in groups for kind in kinds.split()}


_FOOD = "apple bread egg leek onion pear potato sweetpotato tomato"
_DISHES = "bowl cup jug mug pan plate pot"
_CUTLERY = "butterknife fork knife ladle spoon teaspoon whisk"

ROOMS = [
    Room(
        ["countertop", "fridge", "microwave", "sinkbasin"],
        ["cabinet"] * 4 + ["drawer"] * 3 + ["countertop", "diningtable", "garbagecan", "shelf"],
        _kept(
            (_FOOD, "countertop diningtable fridge garbagecan microwave sinkbasin"),
            (_DISHES, "cabinet countertop diningtable fridge shelf sinkbasin"),
            (_CUTLERY, "countertop diningtable drawer sinkbasin"),
            ("peppermill saltshaker sponge teatowel", "cabinet countertop drawer shelf sinkbasin"),
        ),
    ),
    Room(
        ["cabinet", "countertop", "shelf", "sinkbasin"],
        ["cabinet"] * 3 + ["drawer"] * 3 + ["cart", "garbagecan", "shelf", "windowsill"],
        _kept(
            ("cloth comb razor soapbar sponge", "cabinet cart countertop drawer shelf sinkbasin"),
            ("hairbrush soapbottle toothbrush", "cabinet countertop drawer shelf windowsill"),
            ("candle handtowel spraybottle towel", "cabinet cart countertop garbagecan shelf"),
        ),
    ),
    Room(
        ["bed", "desk", "drawer", "shelf"],
        ["drawer"] * 4 + ["shelf"] * 3 + ["desk", "dresser", "safe", "sidetable", "wardrobe"],
        _kept(
            ("book laptop notebook pillow scarf", "bed desk dresser shelf wardrobe"),
            ("key keychain pen pencil wallet watch", "desk drawer dresser safe shelf sidetable"),
            ("alarmclock cup mug phone", "desk dresser shelf sidetable"),
        ),
        has_lamp=True,
    ),
    Room(
        ["cabinet", "coffeetable", "sidetable", "sofa"],
        ["drawer"] * 3 + ["shelf"] * 3 + ["armchair", "cabinet", "chest", "sidetable"],
        _kept(
            ("blanket cushion magazine newspaper", "armchair chest coffeetable sidetable sofa"),
            ("card key postcard remote", "cabinet coffeetable drawer shelf sidetable sofa"),
            ("candle candlestick statue vase", "cabinet coffeetable shelf sidetable"),
        ),
        has_lamp=True,
    ),
]

WITH_DOOR = {"cabinet", "chest", "drawer", "fridge", "microwave", "safe", "wardrobe"}
HOLLOW = WITH_DOOR | {"garbagecan", "sinkbasin"}  # Things go in these, and on the rest.
LAMP, LAMP_STANDS = "desklamp", {"desk", "dresser", "sidetable"}
APPLIANCES = {"clean": "sinkbasin", "heat": "microwave", "cool": "fridge"}
HEATABLE = set(f"{_FOOD} {_DISHES}".split())
WASHABLE = HEATABLE | set(f"{_CUTLERY} cloth comb razor soapbar sponge teatowel".split())

_PAIRS = (
    "cup/mug pan/pot potato/sweetpotato knife/butterknife spoon/teaspoon soapbar/soapbottle "
    "towel/handtowel hairbrush/toothbrush book/notebook pen/pencil key/keychain card/postcard "
    "candle/candlestick magazine/newspaper apple/pear leek/onion bowl/plate"
)
LOOK_ALIKES = dict(pair.split("/") for pair in _PAIRS.split())
LOOK_ALIKES |= {other: one for one, other in LOOK_ALIKES.items()}
