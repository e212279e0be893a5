"""Runs models for `support.probe`. Each run gets a forked process, so an abort, a hang or a stray write harms no other.

Requests and replies are pickles on standard input and output.
"""

import os
import pickle
import resource
import signal
import sys
import tempfile
from functools import cache

import numpy as np

CPU_SECONDS = 2  # a run that takes longer has hung
ARENA_BYTES = 4 << 20


@cache
def tflm():
    from tflite_micro import runtime

    def run(model, steps, output_count):
        yield "load"
        interpreter = runtime.Interpreter.from_bytes(model, arena_size=ARENA_BYTES)
        for inputs in steps:
            yield "inputs"
            for index, values in enumerate(inputs):
                if values is not None and values.size:
                    interpreter.set_input(values, index)
            yield "invoke"
            if interpreter.invoke() != 0:
                raise RuntimeError("Invoke did not return kTfLiteOk")
        yield "outputs"
        yield [np.array(interpreter.get_output(index)) for index in range(output_count)]

    return run


@cache
def litert():
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    def run(model, steps, output_count):
        yield "load"
        interpreter = Interpreter(model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        interpreter.allocate_tensors()
        yield "invoke"
        for inputs in steps:
            for details, values in zip(interpreter.get_input_details(), inputs, strict=True):
                interpreter.set_tensor(details["index"], values)
            interpreter.invoke()
        yield [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]

    return run


def run_in_child(run, arguments):
    """Returns the last stage begun, the outputs if any, whether the process died, and what it logged."""
    with tempfile.TemporaryFile() as log, tempfile.TemporaryFile() as events:
        child = os.fork()
        if child == 0:
            try:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
                signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
                for event in run(*arguments):
                    os.write(events.fileno(), pickle.dumps(event))
            except Exception as error:
                os.write(2, f"{error}\n".encode())
            finally:
                os._exit(0)
        died = os.waitpid(child, 0)[1] != 0
        stage, outputs = "load", None
        end = events.seek(0, os.SEEK_END)
        events.seek(0)
        while events.tell() < end:
            event = pickle.load(events)
            stage, outputs = (event, None) if isinstance(event, str) else (stage, event)
        log.seek(0)
        return stage, outputs, died, log.read(4000).decode(errors="replace")


def main():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):
        runtime, *arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(run_in_child({"tflm": tflm, "litert": litert}[runtime](), arguments), replies)
        replies.flush()


if __name__ == "__main__":
    main()
