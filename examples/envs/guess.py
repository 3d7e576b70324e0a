"""A plain Gymnasium env that knows nothing of Mulligan. Try `mulligan check guess.py:Guess`."""

import string

import gymnasium


class Guess(gymnasium.Env):
    observation_space = gymnasium.spaces.Text(80, charset=string.printable)
    action_space = gymnasium.spaces.Text(2, charset=string.digits)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.secret = int(self.np_random.integers(1, 21))
        return "I am thinking of a number from 1 to 20.", {}

    def step(self, action):
        if action not in self.action_space:
            return "That is not such a number.", 0, False, False, {}
        if int(action) == self.secret:
            return "Correct!", 1, True, False, {}
        return "Higher." if int(action) < self.secret else "Lower.", 0, False, False, {}


gymnasium.register("Guess-v0", entry_point=Guess, max_episode_steps=5)
