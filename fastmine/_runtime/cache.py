"""A safe disk cache for kernels. Elsewhere, numba is extended only through `numba.extending`
and its code-generation helpers; all use of its dispatcher and compiler internals is in this file.

numba's own cache raises when no folder is writable, serves stale code after a callee in another
file changes, and can be corrupted by two processes saving at once.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import llvmlite
import numba
from numba.core import caching, codegen, compiler, compiler_lock, runtime, serialize, types
from numba.misc.appdirs import user_cache_dir

from fastmine._runtime.progress import announce_compiling

PACKAGE = Path(__file__).parent.parent
CHECKSUM_BYTES = hashlib.sha256().digest_size

# A child forked while another thread compiles would wait for this lock for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=compiler_lock.global_compiler_lock.acquire,
        after_in_parent=compiler_lock.global_compiler_lock.release,
        after_in_child=compiler_lock.global_compiler_lock.release,
    )


def adopt(dispatcher: Any, *, inner: bool, allocates: bool) -> None:
    """Give a numba dispatcher our cache, and one compilation for all constant arguments."""
    call_template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: call_template(
        tuple(map(types.unliteral, args)), {name: types.unliteral(kws[name]) for name in kws}
    )
    if inner:  # its code is stored inside its callers'
        dispatcher._compiler.pipeline_class = InnerCompiler
        dispatcher._compile_for_args = _refuse_call_from_python
        dispatcher._insert = lambda *signature_and_entry_point: None
    else:
        dispatcher._cache = KernelCache(dispatcher.py_func, allocates)


def _refuse_call_from_python(*args: Any, **kwargs: Any) -> None:
    raise TypeError("an inner kernel can be called only from another kernel")


class InnerLibrary(codegen.JITCodeLibrary):
    """Code that is only linked into its callers, and is optimised and made machine code there."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """numba would store the function's environment in the machine code."""
        return SimpleNamespace(set_env=lambda name, environment: None)


class InnerCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        state.library = InnerLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().define_pipelines()


def has_feature(name: str) -> bool:
    """Whether the CPU that kernels are compiled for has an LLVM feature, such as "avx512f"."""
    features = numba.config.CPU_FEATURES
    features = codegen.get_host_cpu_features() if features is None else features
    return f"+{name}" in features.split(",")


def cache_folders() -> list[Path]:
    """The folders that are read, in order; the first that can be written takes new entries."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "fastmine")]
    return [PACKAGE / "_kernels" / "__pycache__", Path(user_cache_dir("fastmine", False))]


@functools.cache
def _sources_digest() -> str:
    """Cover every source that can end up in a kernel, compile options included."""
    paths = [*PACKAGE.glob("_kernels/**/*.py"), *PACKAGE.glob("_runtime/*.py")]
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in sorted(paths))).hexdigest()


class KernelCache(caching.NullCache):
    """One checksummed file for each kernel and signature. Any failure is a miss."""

    def __init__(self, function: Any, allocates: bool) -> None:
        self._function = function
        self._allocates = allocates
        self._sources = _sources_digest()  # now, while the files are those that were imported

    def _file_name(self, signature: Any, context: Any) -> str:
        config = numba.config
        key = (
            self._sources,
            self._function.__module__,
            str(signature),
            (config.BOUNDSCHECK, repr(config.OPT), config.LOOP_VECTORIZE, config.SLP_VECTORIZE),
            (sys.version, numba.__version__, llvmlite.__version__),
            context.codegen().magic_tuple(),  # the CPU's name and features
        )
        digest = hashlib.sha256(repr(key).encode()).hexdigest()
        return f"{self._function.__name__}-{digest[:32]}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context)
        for folder in cache_folders():
            with contextlib.suppress(Exception):
                stored = (folder / name).read_bytes()
                checksum, payload = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
                if hashlib.sha256(payload).digest() == checksum:
                    # Running stored code needs none of the compiler's slow-loading registries.
                    if self._allocates:
                        runtime.rtsys.initialize(context)
                    return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process only
            return
        name = self._file_name(signature, compiled.target_context)
        payload = serialize.dumps(compiled._reduce())
        for folder in cache_folders():
            draft = folder / f"{uuid.uuid4().hex}.draft"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                draft.replace(folder / name)
                return
            except OSError:
                with contextlib.suppress(OSError):
                    draft.unlink()
