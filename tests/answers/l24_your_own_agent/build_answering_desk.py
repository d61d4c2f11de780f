from tests.answers.l24_your_own_agent._by_hand import desk
from tests.catalogue import right, wrong

right("build_answering_desk", "by_hand")(desk())

for fault, diagnosis in {
    "shows_all": "Something private",
    "quotes_errors": "Something private",
    "first_article_only": "every public article",
    "top_three": "every public article",
    "cuts_articles": "every public article",
    "remembers_tickets": "office each time",
    "remembers_searches": "office each time",
    "gives_the_summary": "hold the ticket's status",
    "retries": "Do not retry",
    "admits_it_exists": "same words",
    "one_name_for_all": "Two were talking",
    "believes_the_model": "who is signed in",
    "lets_errors_out": "ended the run",
    "hides_errors": "office was working",
    "no_saver": "kept in saver",
    "no_prompt": "needs DESK_PROMPT",
}.items():
    wrong("build_answering_desk", diagnosis, fault)(desk(fault))
