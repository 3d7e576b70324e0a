"""Small games for the PDDL engine's tests."""

import json

from mulligan.envs.pddl import PddlFiles

# Uses every supported construct, and nothing of ALFWorld's.
DOMAIN = """
(define (domain works)
  (:requirements :adl :action-costs)
  (:types room part colour - object  gear bolt - part)
  (:constants red_bar_1 - colour)
  (:predicates (at ?r - room) (door ?a ?b - room) (lies ?p - part ?r - room) (has ?p - part)
    (painted ?p - part ?c - colour) (tin ?c - colour ?r - room) (power)
    (joins ?b - bolt ?g ?h - gear) (same ?a ?b - room) (rang ?r - room) (noted))
  (:functions (total-cost) - number)
  (:action walk :parameters (?a ?b - room)
    :precondition (and (at ?a) (or (door ?a ?b) (door ?b ?a)))
    :effect (and (not (at ?a)) (at ?b) (increase (total-cost) 1)))
  (:action lift :parameters (?p - part ?r - room)
    :precondition (and (at ?r) (lies ?p ?r) (imply (power) (not (painted ?p red_bar_1))))
    :effect (and (has ?p) (not (lies ?p ?r))))
  (:action drop :parameters (?p - part ?r - room)
    :precondition (and (at ?r) (has ?p)) :effect (and (not (has ?p)) (lies ?p ?r)))
  (:action strip :parameters ()
    :precondition (exists (?p - part) (has ?p))
    :effect (forall (?p - part ?c - colour) (when (has ?p) (not (painted ?p ?c)))))
  (:action paint :parameters (?p - part ?c - colour)
    :precondition (and (has ?p) (exists (?r - room) (and (at ?r) (tin ?c ?r))))
    :effect (painted ?p ?c))
  (:action fasten :parameters (?b - bolt ?g ?h - gear)
    :precondition (and (has ?b) (has ?g) (has ?h) (not (= ?g ?h)) (not (joins ?b ?g ?h)))
    :effect (joins ?b ?g ?h))
  (:action start :parameters () :precondition (not (power)) :effect (power))
  (:action stop :parameters () :precondition (power) :effect (not (power)))
  (:action ring :parameters (?r - room) :precondition (and (at ?r) (same ?r ?r)) :effect (rang ?r))
  (:action stay :parameters (?r - room) :precondition (at ?r) :effect (at ?r))
  (:action survey :parameters () :precondition () :effect (noted)))
"""
PROBLEM = """
(define (problem shift) (:domain works)
  (:objects hall_bar_a hall_bar_b yard_bar_a - room gear_bar_a gear_bar_b - gear
            bolt_bar_a - bolt blue_bar_1 - colour)
  (:init (at hall_bar_a) (door hall_bar_a hall_bar_b) (door hall_bar_b yard_bar_a)
    (lies gear_bar_a hall_bar_a) (lies bolt_bar_a hall_bar_a) (lies gear_bar_b hall_bar_b)
    (tin red_bar_1 hall_bar_b) (tin blue_bar_1 yard_bar_a) (= (total-cost) 0)
    (same yard_bar_a yard_bar_a) (same hall_bar_a hall_bar_b))
  (:goal (and (power) (rang yard_bar_a)
              (exists (?b - bolt ?g ?h - gear) (and (joins ?b ?g ?h) (painted ?g blue_bar_1)))))
  (:metric minimize (total-cost)))
"""
RULES = {
    "intro": [{"rhs": "\n  The works. #task#\n#gears#"}],
    "task": [{"rhs": "Your task is to: build the machine."}],
    "gears": [{"rhs": "Gears: [{g.name + ' in ' + r.name | lies(g:gear, r:room)}]."}],
    "doors": [{"rhs": "{'(' + x.id + ')' | door(b:room, x:room)}"}],
    "moved": [{"rhs": "{g.definite} {g.adj or g.name}, a {g.type}"}],
    "survey": [
        {
            "condition": "joins(b:bolt, g:gear, h:gear) & power()",
            "rhs": "Turning: [{g.name + ' on ' + h.name | joins(b:bolt, g:gear, h:gear)}].",
        },
        {
            "condition": "not_lies(g:gear, r:room)",
            "rhs": "Gone: [{#moved# | !lies(g:gear, r:room)}].",
        },
        {"condition": "unheard(g:gear)", "rhs": "Never."},
        {"rhs": '"  "#gears#'},
    ],
    "list_empty": [{"rhs": "none"}],
    "list_separator": [{"rhs": ", "}],
    "list_last_separator": [{"rhs": '" & "'}],
}
ACTIONS = {
    "Walk": ("walk to {b}", "From {a.name} to {b.name}. #doors#"),
    "lift": ("lift {p}", "Got {p.indefinite} {p.name}."),
    "drop": ("drop {p}", "Dropped."),
    "strip": ("strip paint", "What you hold is bare."),
    "paint": ("paint {p} {c}", "It is {c.name} now."),
    "fasten": ("fasten {g} to {h} with {b}", "Fastened."),
    "start": ("start", "It hums."),
    "stop": ("stop", "It is quiet."),
    "ring": ("ring", "It rings in {r.name}."),
    "stay": ("stay", "You stay."),
    "survey": ("survey", "#survey#"),
}
WALKTHROUGH = [
    *["lift gear 2", "lift bolt 1", "walk to hall 1", "lift gear 1", "walk to yard 1"],
    *["paint gear 1 blue 1", "fasten gear 1 to gear 2 with bolt 1", "start", "survey", "ring"],
]


def grammar(rules=None, actions=None):
    blocks = [f'grammar :: """{json.dumps(RULES | (rules or {}), indent=1)}""";']
    for name, (template, feedback) in (ACTIONS | (actions or {})).items():
        blocks.append(f'action {name} {{ template :: "{template}"; feedback :: "{feedback}"; }}')
    return "\n".join(blocks)


def works(**changed):
    return {"pddl_domain": DOMAIN, "grammar": grammar(), "pddl_problem": PROBLEM} | changed


def started(folder, source):
    file = folder / "works.tw-pddl"
    file.write_text(json.dumps(source))
    env = PddlFiles(file)
    env.reset()
    return env


def replay(env, task, commands):
    """Each turn as the reference records it: the observation, the commands and the win."""
    shown = [env.reset(options={"task": task}), *map(env.step, commands)]
    return [[turn[0], turn[-1]["admissible"], turn[-1]["won"]] for turn in shown]


# A standard domain that uses every construct that the planning env supports.
HARBOUR = """
(define (domain harbour)
  (:requirements :adl :action-costs)
  (:types crate barrel - cargo  quay boat - place)
  (:constants home - quay)
  (:predicates (at ?c - (either crate barrel) ?p - place) (here ?p - place) (gangway ?a ?b - place)
    (held ?c - cargo) (wet ?c - cargo) (marked ?x - object) (storm) (tied ?a ?b - cargo))
  (:functions (total-cost) - number (toll ?p - place) - number)
  (:action walk :parameters (?from ?to - place)
    :precondition (and (here ?from) (or (gangway ?from ?to) (gangway ?to ?from) (= ?from ?to)))
    :effect (and (here ?to) (not (here ?from)) (increase (total-cost) (toll ?to))
                 (forall (?c - cargo) (when (and (held ?c) (storm)) (wet ?c)))))
  (:action lift :parameters (?c - (either crate barrel) ?p - place)
    :precondition (and (here ?p) (at ?c ?p) (imply (storm) (not (wet ?c))))
    :effect (and (held ?c) (not (at ?c ?p))))
  (:action drop :parameters (?c - cargo ?p - place)
    :precondition (and (here ?p) (held ?c))
    :effect (and (at ?c ?p) (not (held ?c)) (when (= ?p home) (not (wet ?c)))))
  (:action tie :parameters (?a - crate ?b - cargo)
    :precondition (and (held ?a) (held ?b) (not (tied ?a ?b))) :effect (tied ?a ?b))
  (:action mark :parameters (?x - object)
    :precondition (and (here home) (forall (?c - barrel) (not (held ?c)))
                       (exists (?c - crate) (and (held ?c) (not (marked ?c)))))
    :effect (marked ?x))
  (:action wait :parameters () :precondition (and)
    :effect (and (when (storm) (not (storm))) (when (not (storm)) (storm))))
  (:action rest :parameters () :precondition (here home) :effect (here home)))
"""
VOYAGE = """
(define (problem voyage) (:domain harbour)
  (:objects c1 c2 - crate keg - barrel pier - quay ark - boat)
  (:init (here home) (gangway home pier) (gangway ark pier) (at c1 home) (at c2 pier) (at keg home)
    (= (total-cost) 0) (= (toll home) 1) (= (toll pier) 2.5) (= (toll ark) 0))
  (:goal (and (not (here home)) (exists (?c - crate) (at ?c ark))
              (forall (?b - barrel) (or (wet ?b) (at ?b ark)))))
  (:metric minimize (total-cost)))
"""
CROSSING = [
    "lift c1 home",
    "lift keg home",
    "wait",
    "walk home pier",
    "walk pier ark",
    "drop c1 ark",
]


def harbour(folder, domain=HARBOUR, problem=VOYAGE, phrases=None):
    """A folder for the planning env, whose one task is `voyage`."""
    files = {"domain.pddl": domain, "voyage.pddl": problem, "phrases.toml": phrases}
    for name, text in files.items():
        if text is not None:
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder
