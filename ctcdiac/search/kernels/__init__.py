"""The compiled searches. `../reference.py` says what they compute; they add pruning, and little else.

Frame t lies between time t and time t + 1. With y[t, v] for token v's log-probability there, a path is valued as:

    score    the sum of its tokens' y and its arcs' weights; higher is better
    cost     the blanks' score over the same frames, less its own; waiting in a state is free
    regret   the best tokens' score over the same frames, less its own; it never falls

So regret = cost + rows[time].blank_regret. If a whole path has a regret under some *ceiling*, every better path
is under that ceiling at all times. Both Viterbi kernels drop what is over it, and so lose nothing.

A *spike* is a frame in which a token with no letter beats the blank. An optional token that a prior does not
favour can pay only in a run of frames that begins and ends on a spike: blanks would do better at either end.
"""
