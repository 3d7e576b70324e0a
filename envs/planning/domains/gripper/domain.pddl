; A robot carries balls between rooms, one in each gripper.
(define (domain gripper)
  (:requirements :strips :typing :negative-preconditions :equality)
  (:types room ball gripper)
  (:predicates (robot-at ?r - room) (at ?b - ball ?r - room)
               (holds ?g - gripper ?b - ball) (free ?g - gripper))

  (:action move
    :parameters (?from ?to - room)
    :precondition (and (robot-at ?from) (not (= ?from ?to)))
    :effect (and (robot-at ?to) (not (robot-at ?from))))

  (:action pick
    :parameters (?ball - ball ?room - room ?side - gripper)
    :precondition (and (robot-at ?room) (at ?ball ?room) (free ?side))
    :effect (and (holds ?side ?ball) (not (at ?ball ?room)) (not (free ?side))))

  (:action drop
    :parameters (?ball - ball ?room - room ?side - gripper)
    :precondition (and (robot-at ?room) (holds ?side ?ball))
    :effect (and (at ?ball ?room) (free ?side) (not (holds ?side ?ball)))))
