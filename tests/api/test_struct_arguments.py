from pathlib import Path


def test_fields_left_out_of_a_struct_argument_are_zero(recorded):
    # Python's debug allocator fills fresh memory with 0xCD.
    program = Path(__file__).parent / "programs/partial_struct.py"
    trace = recorded(program, env={"PYTHONMALLOC": "debug"}).trace
    [call] = trace.named("urEnqueueMemBufferReadRect")
    assert trace[call].args["bufferOrigin"] == {"x": 1, "y": 0, "z": 0}
    assert trace[call].args["hostOrigin"] == {"x": 0, "y": 0, "z": 0}
