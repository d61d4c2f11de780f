from tests.answers.l24_your_own_agent._by_hand import desk
from tests.catalogue import right, wrong

right("build_help_desk", "by_hand")(desk())

for fault, diagnosis in {
    "stops_silently": "must still end",
    "counts_for_ever": "stopped too soon",
    "counts_tool_calls": "with its own words",
    "leaves_calls_open": "Close open calls",
    "cuts_anywhere": "Close open calls",
    "keeps_the_oldest": "oldest turns go first",
    "counts_the_latest_turn": "oldest turns go first",
    "counts_turns": "before the latest turn",
    "counts_only_text": "before the latest turn",
    "cuts_results": "sent whole",
    "trims_the_prompt": "needs DESK_PROMPT",
    "trims_the_latest_turn": "sent whole",
}.items():
    wrong("build_help_desk", diagnosis, fault)(desk(fault))

wrong("build_help_desk", "called more than", "one_call_too_many")(desk(most_calls=6))
wrong("build_help_desk", "same words", "admits_it_exists")(desk("admits_it_exists"))
wrong("build_help_desk", "Each call acts for", "summary_as_key")(desk("summary_as_key"))
