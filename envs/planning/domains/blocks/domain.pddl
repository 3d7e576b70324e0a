; One hand rebuilds towers of blocks on a table that has room for them all.
(define (domain blocks)
  (:requirements :strips :typing)
  (:types block)
  (:predicates (on ?top ?base - block) (on-table ?b - block) (clear ?b - block)
               (held ?b - block) (hand-empty))

  (:action pick-up
    :parameters (?block - block)
    :precondition (and (hand-empty) (on-table ?block) (clear ?block))
    :effect (and (held ?block) (not (hand-empty)) (not (on-table ?block)) (not (clear ?block))))

  (:action put-down
    :parameters (?block - block)
    :precondition (held ?block)
    :effect (and (hand-empty) (on-table ?block) (clear ?block) (not (held ?block))))

  (:action stack
    :parameters (?top ?base - block)
    :precondition (and (held ?top) (clear ?base))
    :effect (and (hand-empty) (on ?top ?base) (clear ?top) (not (held ?top)) (not (clear ?base))))

  (:action unstack
    :parameters (?top ?base - block)
    :precondition (and (hand-empty) (on ?top ?base) (clear ?top))
    :effect (and (held ?top) (clear ?base)
                 (not (hand-empty)) (not (on ?top ?base)) (not (clear ?top)))))
