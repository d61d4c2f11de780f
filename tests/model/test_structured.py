from typing import Literal

import openai
import pytest
from pydantic import BaseModel, Field

from course_utils.model import offline_model

TOLD = "I'm Maya and I live in Leeds. I love oolong and sencha. I paid $34 for order A1001."


class Profile(BaseModel):
    name: str | None
    city: str | None
    email: str | None
    preferences: list[str]
    order_id: str | None
    amount: float | None


class Memory(BaseModel):
    content: str
    kind: Literal["preference", "fact"]


class Memories(BaseModel):
    memories: list[Memory]


class Route(BaseModel):
    to: Literal["orders", "refunds", "products", "other"]


class Team(BaseModel):
    to: Literal["red", "green"] = Field(description="red for payments, green for delivery")


class Tree(BaseModel):
    size: int = Field(ge=1)
    child: Tree | None


@pytest.mark.parametrize("method", ["json_schema", "function_calling"])
def test_fills_a_profile_and_invents_nothing(method):
    extractor = offline_model().with_structured_output(Profile, method=method)
    assert extractor.invoke(TOLD).model_dump() == {
        "name": "Maya",
        "city": "Leeds",
        "email": None,
        "preferences": ["oolong", "sencha"],
        "order_id": "A1001",
        "amount": 34,
    }
    assert not any(extractor.invoke("Hello there").model_dump().values())


def test_json_mode_takes_its_keys_from_the_prompt():
    extractor = offline_model().with_structured_output(method="json_mode")
    found = extractor.invoke([("system", "Reply in JSON with keys name and likes."), TOLD])
    assert found == {"name": "Maya", "likes": ["oolong", "sencha"]}
    with pytest.raises(openai.BadRequestError, match="the word 'json'"):
        extractor.invoke(TOLD)


def test_lists_one_memory_a_fact():
    found = offline_model().with_structured_output(Memories).invoke("I like chai. I live in Rome.")
    assert found.memories == [
        Memory(content="The customer likes chai.", kind="preference"),
        Memory(content="The customer lives in Rome.", kind="fact"),
    ]


@pytest.mark.parametrize(
    ("schema", "text", "choice"),
    [
        (Route, "Where is A1001?", "orders"),
        (Route, "I want my money back for my order.", "refunds"),
        (Route, "Do you have oolong?", "products"),
        (Route, "Good morning", "other"),
        (Team, "I was charged twice.", "red"),
        (Team, "When will it arrive?", "green"),
    ],
)
def test_routes_by_meaning(schema, text, choice):
    assert offline_model().with_structured_output(schema).invoke(text).to == choice


def test_a_schema_that_holds_itself_ends():
    assert offline_model().with_structured_output(Tree).invoke("Hi").size == 1
