"""Python ignores Ctrl-C inside a finaliser, so no finaliser may wait for a thread."""

import threading

from maxlogit.files.threads import map_in_order


def test_dropping_a_stream_does_not_wait_for_its_threads():
    release, finished = threading.Event(), []

    def work(item):
        if item:
            release.wait(5)
            finished.append(item)
        return item

    stream = map_in_order(work, range(100))
    assert next(stream) == 0
    del stream
    assert not finished
    release.set()
