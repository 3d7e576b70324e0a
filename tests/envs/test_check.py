import broken_envs
import pytest

from mulligan.envs.check import check_env

pytestmark = pytest.mark.slow


def findings(name, timeout=15):
    return list(check_env(f"{broken_envs.__file__}:{name}", {}, timeout))


@pytest.mark.parametrize("name", ["Corridor", "RefusesTersely", "Plain"])
def test_a_sound_env_passes_every_rule_and_is_won(name):
    found = {finding.rule: finding for finding in findings(name)}
    assert {finding.status for finding in found.values()} == {"ok"}
    assert found["rewards"].text == ""


@pytest.mark.parametrize(
    ("name", "rule", "words"),
    [
        ("ForgetsToReturn", "types", "an observation as None"),
        ("StateIsANumber", "types", "state as 0"),
        ("NeedsTheMainThread", "types", "main thread"),
        ("OldStep", "types", "terminated, truncated, info"),
        ("RewardIsNaN", "types", "a reward as nan"),
        ("UnsortedTasks", "tasks", "not sorted"),
        ("NoTasks", "tasks", "tasks is []"),
        ("GlobalDice", "replay", "At reset, text"),
        ("IgnoresItsSeed", "replay", "'Game 0.' became"),
        ("RemembersLastEpisode", "replay", "At step 1"),
        ("SharesItsRoom", "instances", "second instance"),
        ("ShowsASet", "processes", "another process"),
        ("HoldsALock", "processes", "OSError: The lock is taken"),
        ("PaysForEveryStep", "rewards", "reward of 0.1"),
        ("WinsWithoutEnding", "rewards", "without ending"),
        ("WalkthroughFallsShort", "rewards", "does not win"),
        ("NeedsTwoWords", "junk", "broken_envs.py, line"),
        ("CountsItsSteps", "junk", "yet the state changed"),
        ("DiesOnNul", "junk", "exit status 3"),
        ("OffersAWall", "admissible", "'go north'"),
        ("QuietlyOffersAWall", "admissible", "'go north'"),
    ],
)
def test_each_fault_is_one_breach_with_a_fix(name, rule, words):
    (breach,) = (finding for finding in findings(name) if finding.status == "breach")
    assert breach.rule == rule
    assert words in breach.text
    assert breach.fix


def test_a_refusal_that_leaves_out_the_state_keeps_the_last_one():
    env = broken_envs.RefusesTersely()
    env.reset()
    assert [env.step(action)[4]["state"] for action in ("fly", "go east", "fly")] == ["0", "1", "1"]


def test_a_hanging_env_does_not_hang_the_command(cli):
    done = cli("check", f"{broken_envs.__file__}:HangsOnNothing", "--timeout", 2, status=2)
    assert "BREACH  junk        step('') did not return" in done.stdout
    assert "skipped admissible" in done.stdout


def test_a_bad_option_is_an_error_and_no_finding(cli):
    done = cli("check", "hotpotqa", "-o", "dta=x", status=2)
    assert (done.stdout, "Did you mean 'data'?" in done.stderr) == ("", True)


@pytest.mark.parametrize(
    "env", [["hotpotqa"], ["humaneval", "-o", "run_code=true"], ["mbpp", "-o", "run_code=true"]]
)
def test_benchmark_envs_follow_the_contract(cli, env):
    assert "follows the contract" in cli("check", *env).stdout
