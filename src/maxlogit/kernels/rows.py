"""Loops over rows that NumPy would run in several passes."""

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel


@kernel
def largest_change(old: Array, new: Array, weight: Array | None) -> float:
    """Return max |new - old| / (1 + |new|), skipping infinite scores and rows of zero weight."""
    largest, before, after = 0.0, old.reshape(-1), new.reshape(-1)
    for i in range(after.size):
        change, scale = abs(after[i] - before[i]), 1.0 + abs(after[i])
        if change > largest * scale:
            share = 1.0 if weight is None else weight[i // new.shape[1]]
            largest = change / scale if share > 0 else largest
    return largest


@kernel
def draw(importance: Array, scale: float, jitter: Array, chosen: Array) -> int:
    """Choose row i with chance min(1, scale * importance[i]), one draw per unit of chance."""
    count = 0
    ahead = jitter[0]
    for i in range(importance.size):
        ahead -= min(1.0, scale * importance[i])
        if ahead < 0.0:
            chosen[count] = i
            while ahead < 0.0 and count + 1 < chosen.size:
                chosen[count] = i
                ahead += 1.0 + jitter[count + 1] - jitter[count]
                count += 1
    return count
