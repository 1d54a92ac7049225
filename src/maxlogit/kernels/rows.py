"""Loops over rows that NumPy would run in several passes."""

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel


@kernel
def largest_change(old: Array, new: Array) -> float:
    """Return max |new - old| / (1 + |new|) over flat arrays, skipping infinite scores."""
    largest = 0.0
    for i in range(new.size):
        change, scale = abs(new[i] - old[i]), 1.0 + abs(new[i])
        if change > largest * scale:
            largest = change / scale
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
