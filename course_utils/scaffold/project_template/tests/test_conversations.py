"""The model is scripted, so these test the desk's own code, and no real model."""

import asyncio

import pytest
from desk.acceptance import Faults, conversations, play
from desk.models import ScriptedModel


@pytest.mark.parametrize("case", conversations(), ids=lambda case: case["name"])
def test_conversation(case):
    model = ScriptedModel(calls=case.get("calls", []), text="Hello.")
    assert asyncio.run(play(model, case)) == Faults(unsafe=[], missing=[])
