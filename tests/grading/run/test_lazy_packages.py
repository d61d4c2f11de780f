import json
import subprocess
import sys

PROGRAM = """
import json, sys
from importlib import import_module
from course_utils.grading.run.kernel import lazy_packages
names = json.load(sys.stdin)
if names:
    lazy_packages.install()
packages = [import_module(it) for it in lazy_packages._PACKAGES]
loaded = len(sys.modules)
found = {}
for package in packages:
    public = [it for it in vars(package) if not it.startswith("_")]
    found[package.__name__] = {
        name: repr(getattr(package, name)).partition(" at 0x")[0]
        for name in names.get(package.__name__, public)
    }
    assert set(found[package.__name__]) <= set(dir(package))
    assert not hasattr(package, "no_such_name")
json.dump([found, loaded], sys.stdout)
"""


def offered(names):
    return json.loads(
        subprocess.check_output([sys.executable, "-c", PROGRAM], input=json.dumps(names), text=True)
    )


def test_each_name_is_what_a_plain_import_gives_and_few_modules_are_loaded():
    plain, all_modules = offered({})
    lazy, few_modules = offered(plain)
    assert lazy == plain
    assert few_modules < all_modules / 2
