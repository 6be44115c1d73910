"""A process that times JAX or PyTorch: `python -m bench.peer PEER gpu|cpu`.

It prints a line of JSON when it has loaded, and then one for each job that it reads. A call is:
parameters from host memory, value and gradient back in host memory, data already on the device.
A sparse matrix is there with its transpose, so the gradient too is a product by compressed rows.
"""

import gc
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from scipy import sparse

from bench.recipes import Arrays, Workload
from bench.timing import Call, time_calls
from bench.workloads import WORKLOADS, Job, read_arrays


class Jax:
    def __init__(self, gpu: bool) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The device is shared.
        import jax

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_platforms", "cuda,cpu" if gpu else "cpu")
        jax.config.update("jax_bcoo_cusparse_lowering", True)
        self.compile_error: type[Exception] = jax.errors.JaxRuntimeError
        self.about = {"version": jax.__version__, "device": jax.devices()[0].device_kind}

    def prepare(self, workload: Workload, parameters: Arrays, data: Arrays) -> Call:
        import jax
        from jax.experimental.sparse import BCSR

        def place(array: Any) -> Any:
            if sparse.issparse(array):
                return [BCSR.from_scipy_sparse(side.tocsr()) for side in (array, array.T)]
            return jax.device_put(array)

        def sparse_product(sides: Any, vector: Any) -> Any:
            product = jax.custom_gradient(lambda v: (sides[0] @ v, lambda seed: sides[1] @ seed))
            return product(vector)

        names = "sum", "cumsum", "exp", "log", "tanh", "diagonal"
        functions = SimpleNamespace(
            **{name: getattr(jax.numpy, name) for name in names},
            real=lambda x: x.astype(float),
            lgamma=jax.scipy.special.gammaln,
            sparse_product=sparse_product,
            softplus=jax.nn.softplus,
            logsumexp=jax.nn.logsumexp,
            segment_sum=partial(jax.ops.segment_sum, indices_are_sorted=True),
            segment_max=lambda x, codes, count: jax.ops.segment_max(
                jax.lax.stop_gradient(x), codes, count, indices_are_sorted=True
            ),
            cholesky=jax.numpy.linalg.cholesky,
            solve_lower=lambda L, y: jax.scipy.linalg.solve_triangular(L, y, lower=True),
        )
        both = jax.value_and_grad(lambda p, d: workload.function(functions, p, d))
        both = jax.jit(jax.vmap(both, in_axes=(0, None)) if workload.batched else both)
        resident = jax.block_until_ready({name: place(array) for name, array in data.items()})
        return lambda: jax.device_get(both(parameters, resident))


class Torch:
    def __init__(self, gpu: bool, compiled: bool) -> None:
        import torch
        from torch._dynamo.exc import TorchDynamoException

        self.compile_error: type[Exception] = TorchDynamoException
        self._device = "cuda" if gpu else "cpu"
        self._compiled = compiled
        name = torch.cuda.get_device_name() if gpu else "cpu"
        self.about = {"version": torch.__version__, "device": name}

    def prepare(self, workload: Workload, parameters: Arrays, data: Arrays) -> Call:
        import torch

        device, function = self._device, workload.function

        def place(array: Any) -> Any:
            if sparse.issparse(array):
                return [compressed(side.tocsr()) for side in (array, array.T)]
            return torch.from_numpy(array).to(device)

        def compressed(X: Any) -> Any:
            parts = map(place, (X.indptr, X.indices, X.data))
            return torch.sparse_csr_tensor(*parts, X.shape, check_invariants=True)

        class SparseProduct(torch.autograd.Function):  # type: ignore[misc]
            @staticmethod
            def forward(context: Any, sides: Any, vector: Any) -> Any:
                context.transpose = sides[1]
                return sides[0] @ vector

            @staticmethod
            def backward(context: Any, seed: Any) -> Any:
                return None, context.transpose @ seed

        class Functions:
            sum, exp, log, tanh = torch.sum, torch.exp, torch.log, torch.tanh
            diagonal, logsumexp, cholesky = torch.diagonal, torch.logsumexp, torch.linalg.cholesky
            softplus = torch.nn.functional.softplus
            cumsum, lgamma, real = torch.cumsum, torch.lgamma, torch.Tensor.double
            # The compiler takes no sparse tensors.
            sparse_product = torch.compiler.disable(SparseProduct.apply)

            @staticmethod
            def solve_lower(L: Any, y: Any) -> Any:
                return torch.linalg.solve_triangular(L, y, upper=False)

            @staticmethod
            def segment_sum(x: Any, codes: Any, count: int) -> Any:
                return x.new_zeros((count, *x.shape[1:])).index_add(0, codes, x)

            @staticmethod
            def segment_max(x: Any, codes: Any, count: int) -> Any:
                lowest = x.new_full((count,), -torch.inf)
                return lowest.scatter_reduce(0, codes.long(), x.detach(), "amax")

        torch.cuda.empty_cache()
        resident = {name: place(array) for name, array in data.items()}

        def one(point: Arrays) -> Any:
            return function(Functions, point, resident)

        forward = (lambda points: torch.vmap(one)(points)) if workload.batched else one
        if self._compiled:
            torch.compiler.reset()
            forward = torch.compile(forward, dynamic=False)

        def call() -> tuple[Any, Arrays]:
            point = {
                name: torch.from_numpy(array).to(device).requires_grad_()
                for name, array in parameters.items()
            }
            value = forward(point)
            gradient = torch.autograd.grad(value.sum(), list(point.values()))
            return value.detach().cpu().numpy(), {
                name: part.cpu().numpy() for name, part in zip(point, gradient, strict=True)
            }

        return call


PEERS: dict[str, Callable[[bool], Jax | Torch]] = {
    "jax": Jax,
    "torch": lambda gpu: Torch(gpu, compiled=False),
    "torch-compile": lambda gpu: Torch(gpu, compiled=True),
}


def measure(peer: Jax | Torch, job: Job) -> dict[str, Any]:
    workload = WORKLOADS[job["workload"]](job["scale"])
    call = peer.prepare(workload, read_arrays(job["parameters"]), read_arrays(job["data"]))
    try:
        return time_calls(call, job["seconds"])
    except peer.compile_error as error:
        return {"uncompiled": repr(error)[:500]}


def main() -> None:
    # Whatever the libraries print goes to stderr.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    try:
        peer = PEERS[sys.argv[1]](sys.argv[2] == "gpu")
    except ModuleNotFoundError as error:
        print(json.dumps({"missing": f"{sys.executable} has no {error.name}"}), file=answers)
        return
    print(json.dumps(peer.about), file=answers)
    for line in sys.stdin:
        try:
            result = measure(peer, json.loads(line))
        except Exception as error:  # The next workload may still run.
            result = {"error": repr(error)[:500]}
        gc.collect()
        print(json.dumps(result), file=answers)


if __name__ == "__main__":
    main()
