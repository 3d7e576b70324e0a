"""The ideal learner of any world that states a theory of itself, and its copies with one defect."""
