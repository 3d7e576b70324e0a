; Discs move one at a time, onto an empty peg or a larger disc.
(define (domain hanoi)
  (:requirements :strips :typing)
  (:types disc peg - support)
  (:predicates (on ?d - disc ?s - support) (clear ?s - support) (fits ?d - disc ?s - support))

  (:action move
    :parameters (?disc - disc ?from ?to - support)
    :precondition (and (on ?disc ?from) (clear ?disc) (clear ?to) (fits ?disc ?to))
    :effect (and (on ?disc ?to) (clear ?from) (not (on ?disc ?from)) (not (clear ?to)))))
