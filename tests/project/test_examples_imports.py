import importlib
import re

from common import ROOT


def test_examples_import_public_names_only():
    public = {"baselines", "baselines.fleet", "pursuit_env", "pursuit_env.fleet", "pursuit_env.jax", "pursuit_env.sb3"}
    public.add("baselines.memories")
    for example in ROOT.glob("examples/**/*.py"):
        imports = r"^ *(?:from|import) ((?:baselines|pursuit_env)[\w.]*)(?: import (.*))?"
        for module, names in re.findall(imports, example.read_text(encoding="utf-8"), re.MULTILINE):
            assert module in public, example
            for name in re.findall(r"\w+", names):
                assert f"{module}.{name}" in public or name in importlib.import_module(module).__all__, example
