; One person in one room. Things lie in or on places, and some places have a door.
(define (domain household)
  (:requirements :adl :typing)
  (:types spot thing kind - object
          receptacle - spot)
  (:predicates
    (at ?s - spot)
    (isa ?x - object ?k - kind)
    (in ?o - thing ?r - receptacle)
    (held ?o - thing)
    (busy)
    (hasdoor ?r - receptacle)
    (shut ?r - receptacle)
    (washes ?r - receptacle)
    (heats ?r - receptacle)
    (cools ?r - receptacle)
    (portable ?o - thing)
    (washable ?o - thing)
    (heatable ?o - thing)
    (lamp ?o - thing)
    (clean ?o - thing)
    (hot ?o - thing)
    (cold ?o - thing)
    (lit ?o - thing)
    ; An action needs an effect to be admissible. Nothing reads this one.
    (looked))

  (:action go
    :parameters (?from - spot ?r - receptacle)
    :precondition (at ?from)
    :effect (and (not (at ?from)) (at ?r)))

  (:action open
    :parameters (?r - receptacle)
    :precondition (and (at ?r) (shut ?r))
    :effect (not (shut ?r)))

  (:action close
    :parameters (?r - receptacle)
    :precondition (and (at ?r) (hasdoor ?r) (not (shut ?r)))
    :effect (shut ?r))

  (:action take
    :parameters (?o - thing ?r - receptacle)
    :precondition (and (not (busy)) (at ?r) (not (shut ?r)) (in ?o ?r) (portable ?o))
    :effect (and (not (in ?o ?r)) (held ?o) (busy)))

  (:action put
    :parameters (?o - thing ?r - receptacle)
    :precondition (and (held ?o) (at ?r) (not (shut ?r)))
    :effect (and (not (held ?o)) (not (busy)) (in ?o ?r)))

  (:action clean
    :parameters (?o - thing ?r - receptacle)
    :precondition (and (held ?o) (washable ?o) (at ?r) (washes ?r))
    :effect (clean ?o))

  (:action heat
    :parameters (?o - thing ?r - receptacle)
    :precondition (and (held ?o) (heatable ?o) (at ?r) (heats ?r))
    :effect (and (hot ?o) (not (cold ?o))))

  (:action cool
    :parameters (?o - thing ?r - receptacle)
    :precondition (and (held ?o) (heatable ?o) (at ?r) (cools ?r))
    :effect (and (cold ?o) (not (hot ?o))))

  (:action use
    :parameters (?o - thing ?r - receptacle)
    :precondition (and (at ?r) (in ?o ?r) (lamp ?o))
    :effect (lit ?o))

  (:action examine-receptacle
    :parameters (?r - receptacle)
    :precondition (at ?r)
    :effect (looked))

  (:action examine-thing
    :parameters (?o - thing)
    :precondition (held ?o)
    :effect (looked))

  (:action look :parameters () :precondition () :effect (looked))

  (:action inventory :parameters () :precondition () :effect (looked)))
