"""Time k2 with the DiaCTC paper's settings. `benchmarks.decoder --k2 PYTHON` runs this.

k2's wheel needs Python 3.9, so this file stands alone: pickled inputs in, seconds out.
"""

import pickle
import sys
import time

import k2
import torch


def decode(topology, log_probs, labels, marks):
    arcs, state = [], 0
    for label in labels:
        arcs.append(f"{state} {state + 1} {label} 0")
        state += 1
        if label != 1:
            arcs += [f"{state} {state + 1} {mark} 0" for mark in (0, *marks)]
            state += 1
    text = k2.Fsa.from_str("\n".join([*arcs, f"{state} {state + 1} -1 0", str(state + 1)]))
    text = k2.arc_sort(k2.add_epsilon_self_loops(k2.connect(k2.remove_epsilon(text))))
    graph = k2.create_fsa_vec([k2.compose(topology, text, treat_epsilons_specially=False)])
    frames = k2.DenseFsaVec(torch.tensor(log_probs)[None], torch.tensor([[0, 0, len(log_probs)]]).int())
    lattice = k2.intersect_dense_pruned(
        graph, frames, search_beam=102400, output_beam=100000, min_active_states=12000, max_active_states=100000
    )
    path = k2.shortest_path(lattice, use_double_scores=True)
    return path.aux_labels, path.scores.sum().item()


if __name__ == "__main__":
    torch.set_num_threads(1)
    width, marks, inputs = pickle.load(sys.stdin.buffer)
    topology, seconds = k2.arc_sort(k2.ctc_topo(width - 1)), 0.0
    for data, labels in inputs:
        log_probs = torch.frombuffer(bytearray(data), dtype=torch.float32).view(-1, width).numpy()
        start = time.perf_counter()
        decode(topology, log_probs, labels, marks)
        seconds += time.perf_counter() - start
    print(seconds / len(inputs))
