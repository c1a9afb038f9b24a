"""The pool that the sparse-prefill suite gives the backend: only the values that the tests care about."""


class FakePool:
    def __init__(self, page_size, mapping, window_pages, compressed_pages):
        self.swa_page_size = page_size
        self.request_window = None
        self.full_to_swa_index_mapping = mapping
        self._page_size = page_size
        self._window_pages = window_pages
        self._compressed_pages = compressed_pages

    def get_swa_key_page_size(self):
        return self._page_size

    def get_swa_key_buffer_radix(self, layer):
        return self._window_pages

    def get_extra_key_page_size(self, layer):
        return self._page_size

    def get_extra_key_buffer(self, layer):
        return self._compressed_pages


def make_fake_pool(page_size, mapping, window_pages, compressed_pages):
    return FakePool(page_size, mapping, window_pages, compressed_pages)
