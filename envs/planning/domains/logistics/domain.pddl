; Trucks carry parcels within a city, and planes carry them between airports.
(define (domain logistics)
  (:requirements :strips :typing :negative-preconditions :equality)
  (:types city place thing - object  airport - place  parcel vehicle - thing  truck plane - vehicle)
  (:predicates (at ?t - thing ?p - place) (aboard ?p - parcel ?v - vehicle)
               (in-city ?p - place ?c - city))

  (:action load
    :parameters (?parcel - parcel ?vehicle - vehicle ?place - place)
    :precondition (and (at ?vehicle ?place) (at ?parcel ?place))
    :effect (and (aboard ?parcel ?vehicle) (not (at ?parcel ?place))))

  (:action unload
    :parameters (?parcel - parcel ?vehicle - vehicle ?place - place)
    :precondition (and (at ?vehicle ?place) (aboard ?parcel ?vehicle))
    :effect (and (at ?parcel ?place) (not (aboard ?parcel ?vehicle))))

  (:action drive
    :parameters (?truck - truck ?from ?to - place ?city - city)
    :precondition (and (at ?truck ?from) (in-city ?from ?city) (in-city ?to ?city)
                       (not (= ?from ?to)))
    :effect (and (at ?truck ?to) (not (at ?truck ?from))))

  (:action fly
    :parameters (?plane - plane ?from ?to - airport)
    :precondition (and (at ?plane ?from) (not (= ?from ?to)))
    :effect (and (at ?plane ?to) (not (at ?plane ?from)))))
