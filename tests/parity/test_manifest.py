import hashlib
import json

from reference_outputs.exchange import HERE


def test_the_references_are_as_r_wrote_them_and_small():
    files = {path.relative_to(HERE).as_posix(): path.read_bytes() for path in HERE.rglob("*.xz")}
    digests = {name: hashlib.md5(content).hexdigest() for name, content in files.items()}
    assert digests == json.loads((HERE / "manifest.json").read_text())["md5"]
    assert sum(map(len, files.values())) < 5e6
