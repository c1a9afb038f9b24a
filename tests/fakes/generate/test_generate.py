"""`suitegate fakes generate`."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fakeable import generated_class, generator_for, load

from suitegate.core.errors import InputError

FILES = {
    "shop/__init__.py": "raise SystemExit('the package was imported')",
    "shop/pool.py": """
        from typing import Dict, List, Optional

        import torch

        WINDOW = 128

        class Ring:
            def __init__(self, page_size: int):
                self.page_size = page_size
                self.unused = 0

        class Pool:
            sizes = {"full": 1}
            backends = {"cuda": ["flash_attention", "flash_infer", "triton_attention", "torch_native", "flex"]}

            def __init__(self, size: int, ring: Optional[Ring]):
                self.size = size
                self.swa_kv_pool = ring
                self.tables: Dict[str, List[torch.Tensor]] = {}

            def get_buffer(self, layer: int, dtype: "torch.dtype" = torch.int8, device: str = None) -> torch.Tensor:
                self.size += 1
                return torch.empty(1)

            def window_pages(self) -> int:
                # Rounded down.
                sizes: List[torch.Size] = [self.swa_kv_pool.page_size]
                return WINDOW // sizes[0]

            @staticmethod
            def row_bytes(width: int) -> int:
                return width * 2

            async def flush(self) -> None:
                await self.tables
    """,
    "shop/backend.py": """
        from .helpers import pages_of

        class Backend:
            def forward(self, pool):
                self.size = 1
                return pages_of(pool)

        def unrelated(pool):
            return pool.tables
    """,
    "shop/helpers.py": "def pages_of(pool):\n    return pool.window_pages()\n",
}
RUFF = shutil.which("ruff", path=Path(sys.executable).parent) or shutil.which("ruff")


@pytest.fixture
def shop(repo):
    repo.commit(FILES)
    return repo


def generate(repo, target="Pool", name="fake_pool.py", force=False, **options):
    draft = generator_for(repo).draft(target, repo.path / name, **options)
    state = draft.state
    draft.save(force)
    return state


def test_the_command_writes_checks_and_refreshes(shop):
    assert shop.cli("fakes", "generate", "--check").returncode == 2
    assert shop.cli("fakes", "generate", "Pool", "--real").stdout == "Wrote FakePool to fake_pool.py.\n"
    assert shop.cli("fakes", "generate", "Pool", "--check").returncode == 0
    accessor = "    def page_size(self):\n        return self.swa_kv_pool.page_size\n\n    @static"
    shop.replace("shop/pool.py", "    @static", accessor)
    before = (shop.path / "fake_pool.py").read_text()

    stale = shop.cli("fakes", "generate", "--check")
    assert stale.returncode == 1
    assert "fake_pool.py is out of date" in stale.stdout
    assert "+    def page_size(" in stale.stdout
    assert (shop.path / "fake_pool.py").read_text() == before

    assert shop.cli("fakes", "generate", cwd=shop.path / "shop").returncode == 0
    use = "from fake_pool import FakePool; print(FakePool(swa_kv_pool__page_size=64).page_size())"
    alone = subprocess.run([sys.executable, "-S", "-c", use], cwd=shop.path, capture_output=True, text=True)
    assert alone.stdout == "64\n", alone.stderr


def test_json_and_markdown_say_what_was_found_and_done(shop):
    def said(*args):
        (fake,) = json.loads(shop.cli("fakes", "generate", *args, "--format", "json").stdout)["fakes"]
        return fake

    assert "class FakePool" in said("Pool", "-o", "-")["source"]
    first = said("Pool")
    assert (first["class"], first["path"], first["state"]) == ("shop/pool.py::Pool", "fake_pool.py", "missing")
    assert first["written"] and not said()["written"]
    shop.replace("shop/pool.py", "def row_bytes", "def row_size")
    stale = said("--check")
    assert (stale["state"], stale["written"]) == ("stale", False) and "+    def row_size" in stale["diff"]
    done = shop.cli("fakes", "generate", "--check", "--format", "markdown")
    assert done.returncode == 1 and done.stdout.startswith("`fake_pool.py` is out of date") and "```diff" in done.stdout


def test_a_stray_latin_1_byte_in_a_comment_does_not_stop_the_copying(shop):
    pool = shop.path / "shop/pool.py"
    pool.write_bytes(pool.read_bytes().replace(b"Rounded down", b"Arrondi \xe0 moins"))
    assert "WINDOW // sizes[0]" in generator_for(shop).draft("Pool", real=True).new.code


def test_printing_writes_nothing_and_keeps_the_types(shop):
    text = shop.cli("fakes", "generate", "shop.pool.Pool", "-o", "-").stdout
    assert "    swa_kv_pool: FakeRing | None\n    tables: dict[str, list[torch.Tensor]]\n" in text
    assert "        dtype: torch.dtype = _DEFAULT,\n        device: str | None = None,\n    ) -> torch.Tensor:" in text
    assert "    @staticmethod\n    def row_bytes(width: int) -> int:" in text
    assert shop.git("status", "--porcelain") == ""


@pytest.mark.skipif(RUFF is None, reason="needs ruff")
@pytest.mark.parametrize("width", [88, 120])
def test_the_module_is_lint_clean_and_formatted(shop, width):
    generate(shop, real=True)
    rules = "--select=E,F,W,I,B,UP,SIM,C4,RUF,ANN,PIE,RET"
    for command in (["check", rules, "--ignore=ANN401"], ["format", "--diff"]):
        flags = ["--isolated", "--no-cache", f"--line-length={width}", "fake_pool.py"]
        done = subprocess.run([RUFF, *command, *flags], cwd=shop.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


def test_regenerating_keeps_what_the_user_added(shop):
    generate(shop)
    shop.replace("fake_pool.py", "import sys\n", "import sys\nimport zlib\n")
    additions = (
        "\n    log: list\n\n    def window_pages(self):\n        return zlib.crc32(b'')\n\n\nSMALL = FakePool(log=[])\n"
    )
    path = shop.path / "fake_pool.py"
    path.write_text(path.read_text() + additions)
    assert generate(shop) == "current"
    shop.replace("shop/pool.py", "self.tables:", "self.lookup:")
    assert generate(shop) == "stale"
    assert path.read_text().endswith(additions)
    small = load(path)["SMALL"]
    small.lookup = {}
    assert (small.window_pages(), small.log, small.window_pages.call_count) == (0, [], 1)


def test_an_edit_between_the_markers_is_never_lost_unasked(shop):
    generate(shop)
    shop.replace("fake_pool.py", "    size: int\n", "    size: int\n    mine = 1\n")
    with pytest.raises(InputError, match="edited between its markers"):
        generate(shop)
    assert "mine = 1" in (shop.path / "fake_pool.py").read_text()
    assert generate(shop, force=True) == "edited"
    assert generate(shop) == "current"


def test_formatting_line_endings_and_comments_change_nothing(shop):
    generate(shop, real=True)
    path = shop.path / "fake_pool.py"
    text = path.read_text().replace('"FakeRing"', "'FakeRing'").replace("(width: int)", "(\n        width: int,\n    )")
    path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    source = (shop.path / "shop/pool.py").read_text().replace("Rounded down", "Rounded d\xf6wn")
    shop.write({"shop/pool.py": b"# coding: latin-1\r\n" + source.replace("\n", "\r\n").encode("latin-1")})
    assert generate(shop) == "current"
    assert path.read_bytes().count(b"\r\n") == path.read_bytes().count(b"\n")


def test_regenerating_keeps_the_files_encoding(shop):
    generate(shop)
    path = shop.path / "fake_pool.py"
    path.write_bytes(b"# coding: latin-1\n" + path.read_bytes() + b"UNIT = '\xb5s'\n")
    shop.replace("shop/pool.py", "row_bytes", "row_size")
    assert generate(shop) == "stale"
    assert load(path)["UNIT"] == "µs"
    before = path.read_bytes()
    shop.replace("shop/pool.py", "row_size", "页")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        generate(shop)
    assert path.read_bytes() == before


def test_a_copied_accessor_imports_the_submodule_that_it_uses(shop):
    source = "import xml.sax.saxutils\nclass Page:\n    def title(self): return xml.sax.saxutils.escape('<')\n"
    shop.write({"shop/page.py": source})
    generate(shop, "Page", "fake_page.py", real=True)
    use = "from fake_page import FakePage; print(FakePage().title())"
    alone = subprocess.run([sys.executable, "-S", "-c", use], cwd=shop.path, capture_output=True, text=True)
    assert alone.stdout == "&lt;\n", alone.stderr


def test_a_renamed_class_keeps_its_fake(shop):
    generate(shop)
    with pytest.raises(InputError, match="holds the fake of Pool"):
        generate(shop, "Ring")
    shop.replace("shop/pool.py", "class Pool", "class PagePool")
    with pytest.raises(InputError, match="Did you mean PagePool"):
        generator_for(shop).redraft(shop.path / "fake_pool.py")
    generate(shop, "PagePool")
    assert load(shop.path / "fake_pool.py")["FakePool"](size=1).size == 1


@pytest.mark.parametrize("consumer", ["shop/backend.py::Backend", "shop.backend.Backend.forward", "Backend"])
def test_only_the_members_that_a_consumer_uses(shop, consumer):
    pool = generated_class(shop, "Pool", real=True, used_by=(consumer,))(swa_kv_pool__page_size=32)
    assert pool.window_pages() == 4
    assert [name for name in ("size", "tables", "get_buffer") if hasattr(pool, name)] == []
    assert not hasattr(pool.swa_kv_pool, "unused")


def test_a_consumers_fake_goes_stale_only_with_what_it_uses(shop):
    generate(shop, used_by=("shop/backend.py",))
    shop.replace("shop/pool.py", "row_bytes", "row_size")
    assert generate(shop) == "current"
    shop.replace("shop/helpers.py", "window_pages()", "row_size(1)")
    assert generate(shop) == "stale"


def test_a_missing_base_is_named_and_leaves_the_fake_open(shop):
    shop.replace("shop/pool.py", "class Pool", "class Pool(torch.nn.Module)")
    done = shop.cli("fakes", "generate", "Pool")
    assert "the base class torch.nn.Module was not found" in done.stderr
    fake = load(shop.path / "fake_pool.py")["FakePool"]
    assert fake(training=False).training is False
    with pytest.raises(AssertionError, match=r"torch\.nn\.Module"):
        _ = fake().training


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("Ring", "2 classes are called Ring.\nName one of them:\n  other/ring.py::Ring\n  shop/pool.py::Ring"),
        ("pol", "Did you mean Pool"),
        ("shop.backend.Pool", "shop/pool.py::Pool"),
        ("nowhere.Pool", "shop/pool.py::Pool"),
        ("shop/pools.py::Pool", "Did you mean shop/pool.py"),
        ("shop/pool.py", "is a file, not a class"),
        ("shop/pool.py::WINDOW", "has no class WINDOW"),
        ("Broken", "other/broken.py cannot be parsed"),
        ("", "There is no class"),
    ],
)
def test_an_unknown_or_ambiguous_class_gets_the_candidates(shop, target, expected):
    shop.write({"other/ring.py": "class Ring: pass", "other/broken.py": "class Broken(:"})
    with pytest.raises(InputError, match=expected):
        generate(shop, target)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("fake, format 1", "fake, format 3", "has fake format 3"),
        ("# isort: on", "", "damaged"),
        ("# suitegate: begin", "# begin", "is not a generated fake"),
    ],
)
def test_a_file_that_cannot_be_refreshed_is_left_alone(shop, old, new, expected):
    generate(shop)
    shop.replace("fake_pool.py", old, new)
    before = (shop.path / "fake_pool.py").read_bytes()
    with pytest.raises(InputError, match=expected):
        generate(shop, force=True)
    assert (shop.path / "fake_pool.py").read_bytes() == before
