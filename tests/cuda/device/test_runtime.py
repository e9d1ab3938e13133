"""Memory, copies, streams and events. The simulated GPU runs nothing that is not waited for."""

import ctypes
from contextlib import ExitStack, closing
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p

import pytest
import torch

from binding import DEVICE_TO_HOST, HOST_TO_DEVICE, Acl, AclError, Call, Descriptor

COUNT = 100_003
BYTES = c_size_t(4 * COUNT)
VALUES = torch.arange(COUNT, dtype=torch.int32)


class Program(ExitStack):
    def __init__(self):
        super().__init__()
        self.acl = Acl()
        self.enter_context(self.acl.started(FOOTHILL_BACKEND="cuda"))

    def __call__(self, name, *arguments):
        self.acl.check(getattr(self.acl.runtime, name)(*arguments))

    def made(self, name, *arguments):
        handle = c_void_p()
        self(name, byref(handle), *arguments)
        return handle

    def on_device(self, values=VALUES):
        address = self.enter_context(self.acl.memory(values.nbytes))
        self.acl.copy(address, values.data_ptr(), values.nbytes, HOST_TO_DEVICE)
        return Descriptor(address, values.dtype, values.shape, values.stride())

    def pinned(self):
        address = self.made("aclrtMallocHost", BYTES)
        self.callback(self, "aclrtFreeHost", address)
        memory = (ctypes.c_int32 * COUNT).from_address(address.value)
        return torch.frombuffer(memory, dtype=torch.int32).zero_()

    def read(self, tensor):
        values = torch.empty(tensor.shape, dtype=tensor.dtype)
        self.acl.copy(values.data_ptr(), tensor.address, values.nbytes, DEVICE_TO_HOST)
        return values

    def queue(self, stream, name, *arguments):
        with closing(Call(self.acl, name, arguments)) as call:
            size, executor = c_uint64(), c_void_p()
            self.acl.check(call.phase_one(*call.arguments, byref(size), byref(executor)))
            self.acl.check(call.phase_two(None, size, executor, stream))

    def download(self, stream, host, tensor):
        target, source = c_void_p(host.data_ptr()), c_void_p(tensor.address)
        self("aclrtMemcpyAsync", target, BYTES, source, BYTES, DEVICE_TO_HOST, stream)

    def poll(self, name, handle, done):
        status = c_int(-1)
        while status.value != done:
            self(name, handle, byref(status))


@pytest.fixture
def program():
    with Program() as started:
        yield started


@pytest.mark.parametrize(
    "wait",
    [
        lambda p, stream, event: p("aclrtSynchronizeStream", stream),
        lambda p, stream, event: p("aclrtSynchronizeStreamWithTimeout", stream, 60_000),
        lambda p, stream, event: p("aclrtSynchronizeDevice"),
        lambda p, stream, event: p("aclrtSynchronizeEvent", event),
        lambda p, stream, event: p("aclrtDestroyStream", stream),
        lambda p, stream, event: p.poll("aclrtStreamQuery", stream, 0),
        lambda p, stream, event: p.poll("aclrtQueryEventStatus", event, 1),
    ],
)
def test_each_way_of_waiting_covers_the_gpus_work(program, wait):
    stream, event = program.made("aclrtCreateStream"), program.made("aclrtCreateEvent")
    x, host = program.on_device(), program.pinned()
    program.queue(stream, "Neg", x, x)
    program.download(stream, host, x)
    program("aclrtRecordEvent", event, stream)
    wait(program, stream, event)
    assert torch.equal(host, -VALUES)


def test_an_event_orders_two_streams_and_is_timed(program):
    first, second = (program.made("aclrtCreateStream") for _ in range(2))
    start, end = (program.made("aclrtCreateEvent") for _ in range(2))
    x, host = program.on_device(), program.pinned()
    program("aclrtRecordEvent", start, first)
    program.queue(first, "Neg", x, x)
    program("aclrtRecordEvent", end, first)
    program("aclrtStreamWaitEvent", second, end)
    program.download(second, host, x)
    program("aclrtSynchronizeStream", second)
    assert torch.equal(host, -VALUES)
    milliseconds = c_float()
    program("aclrtEventElapsedTime", byref(milliseconds), start, end)
    assert milliseconds.value > 0


def test_a_host_function_sees_the_work_before_it(program):
    stream, x, host = program.made("aclrtCreateStream"), program.on_device(), program.pinned()
    seen = []
    look = ctypes.CFUNCTYPE(None, c_void_p)(lambda _: seen.append(host.clone()))
    program.download(stream, host, x)
    program("aclrtLaunchHostFunc", stream, look, None)
    program.queue(stream, "Neg", x, x)
    program("aclrtSynchronizeStream", stream)
    assert torch.equal(seen[0], VALUES)


def test_freeing_and_blocking_copies_wait_for_queued_work(program):
    stream, out = program.made("aclrtCreateStream"), program.on_device()
    with program.acl.memory(BYTES.value) as address:
        x = Descriptor(address, torch.int32, [COUNT], [1])
        program.queue(stream, "Neg", out, x)
        program.queue(stream, "Add", x, x, 2, out)
    program.queue(stream, "Neg", out, out)
    assert torch.equal(program.read(out), 3 * VALUES)


def test_a_graph_is_replayed(program):
    stream, x, graph = program.made("aclrtCreateStream"), program.on_device(), c_void_p()
    program("aclmdlRICaptureBegin", stream, 0)
    program.queue(stream, "Add", x, x, 1, x)
    program("aclmdlRICaptureEnd", stream, byref(graph))
    for _ in range(3):
        program("aclmdlRIExecuteAsync", graph, stream)
    program("aclmdlRIDestroy", graph)
    assert torch.equal(program.read(x), 8 * VALUES)


def test_rows_are_copied_and_set(program):
    x, source = program.on_device(), torch.full([5, 7], -1, dtype=torch.int32)
    pitch, own_pitch, width, height = map(c_size_t, (40, 28, 12, 5))
    target, rows = c_void_p(x.address), c_void_p(source.data_ptr())
    program("aclrtMemcpy2d", target, pitch, rows, own_pitch, width, height, HOST_TO_DEVICE)
    program("aclrtMemsetAsync", c_void_p(x.address + 400), BYTES, 0, c_size_t(8), None)
    program(
        "aclrtMemcpy", c_void_p(x.address + 804), BYTES, c_void_p(x.address + 800), c_size_t(400), 3
    )
    expected = VALUES.clone()
    expected[:50].view(5, 10)[:, :3] = -1
    expected[100:102] = 0
    expected[201:301] = VALUES[200:300]
    assert torch.equal(program.read(x), expected)


def test_an_operator_may_be_given_host_memory(program):
    x, host = program.on_device(), program.pinned()
    program.queue(None, "Neg", x, x)
    program.queue(None, "Add", x, x, 1, Descriptor(host.data_ptr(), torch.int32, [COUNT], [1]))
    program("aclrtSynchronizeStream", None)
    assert torch.equal(host, -2 * VALUES)


def test_a_staged_step_leaves_the_gaps_in_its_output_to_other_streams(program):
    first, second = (program.made("aclrtCreateStream") for _ in range(2))
    x, places = program.on_device(VALUES[:2000]), program.on_device(torch.zeros(1000).long())
    even, odd = (Descriptor(x.address, torch.int32, [1000], [2], offset) for offset in (0, 1))
    program.queue(second, "Neg", odd, odd)
    program.queue(first, "Sort", even, False, 0, True, even, places)
    expected = torch.stack([VALUES[:2000:2].flip(0), -VALUES[1:2000:2]], 1)
    assert torch.equal(program.read(x), expected.flatten())


def test_running_out_of_gpu_memory_leaves_everything_usable():
    acl = Acl()
    with acl.started(FOOTHILL_BACKEND="cuda", FOOTHILL_MEMORY="100T"):
        with pytest.raises(AclError, match="out of memory") as refusal, acl.memory(1 << 44):
            pass
        assert refusal.value.code == 207001
    with Program() as program:
        x = program.on_device()
        assert x.address % 512 == 0
        program.queue(None, "Neg", x, x)
        assert torch.equal(program.read(x), -VALUES)
