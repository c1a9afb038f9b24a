"""The pool that the sparse-prefill suite gives the backend."""

from suitegate.fakes import autospec
from suitegate.kernels.sparse.pool import SparseKVPool


def make_fake_pool(page_size, mapping, window_pages, compressed_pages):
    """Only the values that the tests care about. The real pool supplies the accessors, so a new one just works."""
    return autospec(
        SparseKVPool,
        real=True,
        swa_page_size=page_size,
        swa_kv_pool__page_size=page_size,
        request_window=None,
        full_to_swa_index_mapping=mapping,
        get_swa_key_buffer_radix=window_pages,
        get_extra_key_page_size=page_size,
        get_extra_key_buffer=compressed_pages,
    )
