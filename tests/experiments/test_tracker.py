import threading

import pytest
from endpoint import completion
from lab import exported, learner, task_of

from mulligan import InputError


def in_order(episodes):
    return [episode.to_dict() for episode in sorted(episodes, key=lambda episode: episode.key)]


def test_each_episode_is_handed_over_once_with_its_lesson_on_the_callers_thread(lab):
    seen, threads = [], set()

    def track(episode):
        seen.append(episode)
        threads.add(threading.current_thread())

    run = lab.run(arms="reflexion,retry", on_episode=track)
    assert (in_order(seen), threads) == (exported(run), {threading.current_thread()})


@pytest.mark.parametrize("calls", [1, 2, 5])
def test_a_stop_and_a_resume_hand_over_each_episode_once_between_them(lab, calls):
    seen = []
    run = lab.run(budget_calls=calls, workers=1, on_episode=seen.append)
    assert len(seen) == len(exported(run)) > 0
    run = lab.resume(run, budget_calls=None, on_episode=seen.append)
    assert sorted(episode.key for episode in seen) == [episode.key for episode in run.episodes()]


def test_a_broken_episode_is_handed_over_again_once_it_is_played(lab):
    def flaky(request):
        return completion("", "length") if task_of(request) == "barn" else learner(request)

    seen = []
    run = lab.run(flaky, trials=1, on_episode=seen.append)
    lab.resume(run, learner, on_episode=seen.append)
    assert [episode.outcome for episode in seen if episode.task == "barn"] == ["error", "lost"]


def test_a_tracker_that_fails_or_meddles_costs_the_run_nothing(lab, capsys):
    def track(episode):
        episode.lesson = None
        raise ConnectionError("the tracker is down")

    run = lab.run(on_episode=track)
    assert capsys.readouterr().err.count("the tracker is down") == 1
    assert (run.stopped, exported(run)) == (None, exported(lab.run()))
    assert (run.folder / "run.log").read_text().count("Traceback") == 8


def test_what_cannot_be_called_is_refused_before_any_call(lab):
    with pytest.raises(InputError, match="on_episode takes a function"):
        lab.run(on_episode="wandb")
    assert lab.requests == []
