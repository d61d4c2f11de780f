"""Lesson 13 on a real Redis."""

import shutil

import pytest
import redis
from langchain_core.messages import AIMessage, HumanMessage

from tests.lessons import TASKS
from tests.lessons_live.backends import changed_lines, free_port, running


@pytest.fixture
def redis_url(tmp_path):
    program = shutil.which("redis-server")
    if not program:
        pytest.skip("Redis is not installed: redis-server was not found")
    port = free_port()
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with running(command, tmp_path / "log", "Ready to accept connections", cwd=tmp_path):
        yield f"redis://127.0.0.1:{port}"


@pytest.mark.slow
def test_lesson_runs_on_redis_and_leaves_other_keys_alone(redis_url):
    def contents():
        return {key: (client.dump(key), client.ttl(key)) for key in client.scan_iter()}

    with redis.Redis.from_url(redis_url) as client:
        for key in ["transcript:maya", "lesson-13:a-classmate:1"]:
            client.rpush(key, "Someone else's line")
        before = contents()
        client.config_resetstat()

        assert changed_lines("13", REDIS_URL=redis_url) == [
            ("This lesson runs on FakeRedis", "This lesson runs on Redis")
        ]

        used = {name.removeprefix("cmdstat_") for name in client.info("commandstats")}
        assert used >= {"rpush", "lrange", "ltrim", "multi", "exec", "pexpire", "del"}
        assert contents() == before


def test_reference_recorder_does_on_redis_what_its_check_sees_on_fakeredis(redis_url):
    [task] = [task for task in TASKS if task.id == "record_turn"]
    turn = [HumanMessage("Thé?", id="m1"), AIMessage("Yes.", id="m2")]
    with redis.Redis.from_url(redis_url, decode_responses=True) as client:
        task.load(task.reference)(client, "chat", [], turn, 1, 600)
        [line] = client.lrange("chat", 0, -1)
        assert '"m2"' in line
        assert 0 < client.ttl("chat") <= 600
