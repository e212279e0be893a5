"""Runs models on one runtime for `support.probe`. Requests and replies are pickles on standard input and output.

The models run in a forked child. When one kills it, the parent reports that and forks again, with imports still loaded.
"""

import os
import pickle
import resource
import signal
import sys
import tempfile

import numpy as np

CPU_SECONDS = 2  # a run that takes longer has hung
ARENA_BYTES = 4 << 20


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


def serve(run, replies, log):
    os.dup2(log.fileno(), 1)
    os.dup2(log.fileno(), 2)
    while sys.stdin.buffer.peek(1):
        arguments = pickle.load(sys.stdin.buffer)
        stage, outputs = "load", None
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            for event in run(*arguments):
                stage, outputs = (event, None) if isinstance(event, str) else (stage, event)
        except Exception as error:
            os.write(2, f"{error}\n".encode())
        signal.setitimer(signal.ITIMER_PROF, 0)
        reply(replies, stage, outputs, log)


def reply(replies, stage, outputs, log):
    log.seek(0)
    text = log.read(4000).decode(errors="replace")
    log.seek(0)
    log.truncate()
    replies.write(pickle.dumps((stage, outputs, text)))
    replies.flush()


def main(runtime):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with os.fdopen(os.dup(1), "wb") as replies, tempfile.TemporaryFile(buffering=0) as log:
        os.dup2(2, 1)
        run = {"tflm": tflm, "litert": litert}[runtime]()
        while True:
            child = os.fork()
            if child == 0:
                try:
                    serve(run, replies, log)
                finally:
                    os._exit(0)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if status == 0:
                return
            reply(replies, "hang" if status == -signal.SIGPROF else "abort", None, log)


if __name__ == "__main__":
    main(sys.argv[1])
