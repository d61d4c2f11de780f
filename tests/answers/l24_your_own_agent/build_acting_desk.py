from tests.answers.l24_your_own_agent._by_hand import desk
from tests.catalogue import right, wrong

right("build_acting_desk", "by_hand")(desk())

for fault, diagnosis in {
    "summary_as_key": "its own key",
    "random_key": "after the crash",
    "daily_key": "after the crash",
    "acts_for_the_caller": "for the approver",
    "grants_unless_rejected": "its own answer",
    "hides_a_refusal": "whether the access",
    "remembers_approvals": "one request only",
    "asks_in_the_tool_node": "Each call acts once",
    "always_asks": "needs no approval. Ask",
    "catches_the_pause": "pauses by raising",
    "titles": "the whole summary",
    "approves_by_system": "its own answer",
    "looks_up_for_the_caller": "Who is signed in then",
    "hides_a_failed_grant": "as if it had worked",
    "fails_open": "taken for a no",
}.items():
    wrong("build_acting_desk", diagnosis, fault)(desk(fault))
