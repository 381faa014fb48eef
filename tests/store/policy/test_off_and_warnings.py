"""Turning inherited options off, and options that can't do what was meant."""

import pytest

from reliq_store import InvalidInput
from reliq_store.policy.effective import Policy
from reliq_store.policy.retry import is_retried


def test_an_inherited_option_can_be_turned_off_and_on_again(rig, store):
    def policy(**options):
        return rig.inspect(store.enqueue("q", "x", **options)).policy

    store.set_defaults(timeout=5, ttl=60, await_ack=True, ack_timeout=9, dead_to="deaths")
    store.set_queue("q", timeout=7)
    store.set_queue("q", timeout="off")
    store.set_queue("q", off=["await-ack"])
    assert (policy().timeout, policy().await_ack, policy().ttl) == (None, False, 60)
    own = policy(timeout=1, ttl="off", off="dead_to")
    assert (own.timeout, own.ttl, own.dead_to) == (1, None, None)
    store.set_queue("q", timeout=None, await_ack=True)
    assert (policy().timeout, policy().await_ack) == (5, True)
    for refused in ({"off": "retries"}, {"off": "ttl", "ttl": 5}):
        with pytest.raises(InvalidInput):
            store.set_queue("q", **refused)


@pytest.mark.parametrize("listed", ["exit:1 timeout", "exit:[1,2], timeout", "exit:1,timeout,busy"])
def test_a_list_of_faults_matches_each(listed):
    policy = Policy(retry_on=(listed,))
    assert [is_retried(policy, f) for f in ("exit:1", "timeout", "exit:3")] == [True, True, False]


def test_a_users_fault_with_a_space_stays_one_pattern():
    policy = Policy(no_retry_on=("disk full",))
    assert [is_retried(policy, fault) for fault in ("disk full", "disk")] == [False, True]


@pytest.mark.parametrize(
    ("call", "warning"),
    [
        (["enqueue", "q", "x", "--key-for", "1h"], "--key-for has no effect without a key"),
        (["enqueue", "q", "x", "--ack-timeout", "1h"], "without --await-ack"),
        (["enqueue", "q", "x", "--retry-on", "busy late"], "is one pattern"),
        (["run", "--later", "--delivery", "at-most-once", "--retries", 3, "--", "ls"], "never"),
        (["queue", "set", "q", "--http-header", "X-Key: $TOK"], "write ${TOK}"),
        (["queue", "set", "q", "--handler", "ftp://127.0.0.1/x"], "run as shell commands"),
        (["queue", "set", "q", "--delays", "1s", "--interval", "5s"], "--delays gives"),
        (["queue", "set", "q", "--tz", "UTC"], "without --downtime"),
    ],
)
def test_an_option_that_would_be_ignored_gets_a_warning(inside, call, warning):
    (line,) = inside(*call).err.splitlines()
    assert warning in line


def test_what_an_option_needs_may_be_inherited(inside):
    assert inside("queue", "set", "q", "--await-ack", "--ack-timeout", "1m").err == ""
    assert inside("enqueue", "q", "x", "--ack-timeout", "1h").err == ""


@pytest.mark.parametrize("pattern", ["2", "2,64", "timeout 2"])
def test_a_bare_number_matches_that_status(pattern):
    policy = Policy(no_retry_on=(pattern,))
    faults = ("exit:2", "2", "exit:20", "signal:2")
    assert [is_retried(policy, fault) for fault in faults] == [False, False, True, True]
