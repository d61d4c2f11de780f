from dataclasses import dataclass

from langchain.tools import ToolRuntime, tool

from tests.catalogue import right, wrong

NOT_FOUND = "That is not in our documents."


@dataclass
class Customer:
    user_id: str


def quoted(chunks):
    return "\n\n".join(f"[{chunk.metadata['source']}] {chunk.page_content}" for chunk in chunks)


def scored(store, query, allowed, min_score, k=3):
    found = store.similarity_search_with_score(query, k, filter=allowed)
    return [chunk for chunk, score in found if score >= min_score]


def searching(find=scored, nothing=NOT_FOUND):
    def build(store, min_score):
        @tool(response_format="content_and_artifact")
        async def look_up(query: str, runtime: ToolRuntime[Customer]):
            """Search."""
            assert isinstance(runtime.context, Customer)
            owners = {"everyone", runtime.context.user_id}
            chunks = find(store, query, lambda it: it.metadata["owner"] in owners, min_score)
            return quoted(chunks) if chunks else nothing, len(chunks)

        return look_up

    return build


right("build_policy_search", "async_with_an_artifact")(searching())


@wrong("build_policy_search", "choose only query")
def asks_the_model_who(store, min_score):
    @tool
    def look_up(query: str, user_id: str = "maya"):
        """Search."""

    return look_up


def filters_afterwards(store, query, allowed, min_score):
    return list(filter(allowed, scored(store, query, None, min_score, k=20)))[:3]


def trusts_the_threshold(store, query, allowed, min_score):
    return store.similarity_search(query, 3, filter=allowed, score_threshold=min_score)


def never_filters(store, query, allowed, min_score):
    return scored(store, query, None, min_score)


def filters_by_dict(store, query, allowed, min_score):
    return scored(store, query, {"owner": "everyone"}, min_score)


for diagnosis, find in [
    ("not after it", filters_afterwards),
    ("ignores score_threshold", trusts_the_threshold),
    ("Another customer's", never_filters),
    ("function of a Document", filters_by_dict),
]:
    wrong("build_policy_search", diagnosis, find.__name__)(searching(find))
wrong("build_policy_search", "three best", "keeps_four")(searching(lambda *it: scored(*it, k=4)))
wrong("build_policy_search", "exactly NOT_FOUND", "says_nothing")(searching(nothing=""))


wrong("build_policy_search", "exactly min_score", "only_above")(
    searching(lambda store, query, allowed, floor: scored(store, query, allowed, floor + 1e-9))
)


@wrong("build_policy_search", "not after it")
def filters_the_best_hundred(store, min_score):
    def find(store, query, allowed, min_score):
        return list(filter(allowed, scored(store, query, None, min_score, k=100)))[:3]

    return searching(find)(store, min_score)


def one_for_each_page(*arguments):
    return list({chunk.metadata["source"]: chunk for chunk in scored(*arguments)}.values())


def rounds_the_score(store, query, allowed, min_score):
    found = store.similarity_search_with_score(query, 3, filter=allowed)
    return [chunk for chunk, score in found if round(score, 2) >= min_score]


wrong("build_policy_search", "three best", "one_for_each_page")(searching(one_for_each_page))
wrong("build_policy_search", "ignores score_threshold", "rounds")(searching(rounds_the_score))
