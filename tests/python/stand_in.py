"""Tensors and contexts for a process that has loaded the stand-in driver."""

import ctypes
from ctypes import c_char_p, c_int32, c_void_p, py_object

import numpy as np

DRIVER = ctypes.CDLL("libcuda.so.1")
DRIVER.stand_in_partition.restype = c_void_p
CONTENT_OF = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
CUDA, BFLOAT = 2, 4
DEVICE_OFFSET, TYPE_OFFSET = 8, 20
"""Of those fields in a DLTensor."""


class Tensor:
    """Host memory that passes for GPU 0's, and prints each stream that it is exported for."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return CUDA, 0

    def __dlpack__(self, stream=None):
        print(stream)
        capsule = self.array.__dlpack__()
        start = CONTENT_OF(capsule, b"dltensor")
        c_int32.from_address(start + DEVICE_OFFSET).value = CUDA
        if self.array.dtype == np.float16:  # It stands for bf16, which NumPy lacks.
            ctypes.c_uint8.from_address(start + TYPE_OFFSET).value = BFLOAT
        return capsule


def zeros(shape, dtype="f4"):
    return Tensor(np.zeros(shape, dtype))


def partition(largest_cluster=8, device=0, capturing=False):
    return DRIVER.stand_in_partition(device, largest_cluster, capturing)


def make_current(context):
    DRIVER.cuCtxSetCurrent(c_void_p(context))


def greedy(table, rows=1, **options):
    op = table["llama_greedy_token"]
    workspace = zeros(op.workspace_bytes(), "u1")
    op(zeros((rows, 128256), "f2"), out=zeros(rows, "i8"), workspace=workspace, **options)
