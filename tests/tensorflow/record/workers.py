"""Work that is done elsewhere than in the main thread. Each argument names a function to run."""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

FORK = multiprocessing.get_context("fork")


def tensorflow():
    import tensorflow

    return tensorflow


def spoil():
    return tensorflow().math.log([-1.0])


def healthy():
    tensorflow().sqrt([4.0])


def run(worker):
    worker.start()
    worker.join()


def old_thread():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        healthy()
        pool.submit(spoil).result()


def new_thread():
    run(threading.Thread(target=spoil))


def pipeline():
    tf = tensorflow()
    data = tf.data.Dataset.range(1).map(lambda _: tf.py_function(spoil, [], tf.float32))
    list(data.prefetch(1))


def fork():
    run(FORK.Process(target=spoil))


def killed_fork():
    def work():
        spoil()
        os.kill(os.getpid(), signal.SIGKILL)

    run(FORK.Process(target=work))


def terminated_pool():
    with FORK.Pool(1) as pool:
        pool.apply(spoil_quietly)


def idle_fork():
    """It ends as a program does, and so flushes the buffers that it inherited."""
    if not os.fork():
        sys.exit()
    os.wait()


def four_steps(pool):
    """The pool works in step 2."""
    tf = tensorflow()
    for step in range(4):
        with tf.GradientTape():
            healthy()
        if step == 2:
            pool(spoil_quietly)


def spoil_quietly():
    spoil()


def steps_with_thread():
    with ThreadPoolExecutor(1) as pool:
        four_steps(lambda work: pool.submit(work).result())


def steps_with_fork():
    healthy()
    with FORK.Pool(1) as pool:
        four_steps(pool.apply)


for word in sys.argv[1:]:
    globals()[word]()
