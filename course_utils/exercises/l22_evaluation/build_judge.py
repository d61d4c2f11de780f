import inspect
import json
import re
from itertools import combinations
from random import Random
from typing import Any

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.conditions import BLOCKS, scripted_model

build_judge = Exercise(
    "build_judge",
    hints=[
        "Two faults are in the prompt, and one is in the `return`.",
        "The prompt is a template. Text that an f-string pastes into it is read as part of the "
        "template, braces and all.",
        "Write a plain string with `{inputs}`, `{outputs}` and `{reference_outputs}`, pass all "
        'three as arguments, and return `verdict["score"]`.',
    ],
    errors={
        "KeyError: 'gift'|in format string|Replacement index": "A text with a brace in it became "
        "part of the template. Give it a placeholder, and pass it as an argument.",
        "KeyError: '(inputs|outputs|reference_outputs|question|reply|facts)'": "The prompt has a "
        "placeholder with no argument of the same name.",
    },
)

_TEXTS = {"question": "Where is A1002?", "reply": "It is in York.", "facts": "It is in Leeds."}
_ASK_ONCE = "Ask the model once for each verdict, whatever the texts are."


def _verdict(score: bool) -> str:
    return json.dumps({"reasoning": "Some would say true, and some false.", "score": score})


async def _ask(is_right: Any, texts: dict[str, str]) -> Any:
    if not callable(is_right):
        raise Wrong("build_judge must return the function is_right.", got=describe(is_right))
    verdict = is_right(*texts.values())
    if not inspect.isawaitable(verdict):
        raise Wrong("is_right is awaited, so write it with async def.", got=describe(verdict))
    return await verdict


@build_judge.criterion("gives the model's verdict, or its error", also=[BLOCKS])
async def _verdicts(answer: Answer) -> None:
    model = scripted_model([_verdict(True), _verdict(False), "I cannot say.", 500, _verdict(True)])
    is_right = answer(model)
    for asked, score in enumerate((True, False), 1):
        got = await _ask(is_right, _TEXTS)
        expect(len(model.provider.requests), asked, _ASK_ONCE, show="{} requests in all".format)
        why = f'The model said {score}. Return the value under "score", and not the dictionary.'
        expect(repr(got), repr(score), why, show=str)
    for failure in ("a reply that is not JSON", "a 500"):
        try:
            got = await _ask(is_right, _TEXTS)
        except Exception:
            continue
        why = "The model failed, and that was turned into a verdict."
        raise Wrong(why, failure=failure, got=describe(got))


async def _shows_all(answer: Answer, _empty: tuple[str, ...] = (), **texts: str) -> None:
    model = scripted_model([_verdict(True)] * 2)
    is_right = answer(model)
    for given in (texts, _TEXTS | dict.fromkeys(_empty, "")):
        model.provider.requests.clear()
        await _ask(is_right, given)
        if not model.provider.requests:
            raise Wrong(_ASK_ONCE, texts=describe(given))
        sent = "\n".join(m.text for request in model.provider.requests for m in request.messages)
        for name, text in given.items():
            if text not in sent:
                why = (
                    "A text was changed on its way to the model. Pass each string as it is."
                    if _TEXTS[name] in sent
                    else "The model was not shown one of the three texts. Each needs a placeholder "
                    "in the prompt."
                )
                raise Wrong(why, missing=f"{name} = {describe(text)}", sent=describe(sent))
        for one, other in combinations(given, 2):
            if _is_labelled(sent, one, given[other]) and _is_labelled(sent, other, given[one]):
                why = "Two texts have changed places. Pass each for the placeholder with its label."
                raise Wrong(why, sent=describe(sent))


def _is_labelled(sent: str, label: str, text: str) -> bool:
    return bool(text and re.search(rf"(?i)(?<!/){label}[:>]\s*{re.escape(text[:14])}", sent))


def _about_an_order(rng: Random) -> Case:
    order = f"A{rng.randint(1000, 9999)}"
    return {name: text + f" This is about {order}." * 250 for name, text in _TEXTS.items()}


build_judge.criterion(
    "shows the model the question, the reply and the facts", generate=_about_an_order, count=1
)(_shows_all)

build_judge.criterion(
    "copes with braces in any of them",
    examples=[
        {name: f" {text}" + ' A "{gift}"\n:-}  {{é}} <b>&\\n\t' for name, text in _TEXTS.items()}
        | {"_empty": tuple(_TEXTS)}
    ],
)(_shows_all)
