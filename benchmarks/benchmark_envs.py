"""Do the reference answers of HumanEval and HotpotQA score, and do wrong ones fail?"""

from data_folder import DATA

from mulligan.envs.registry import make_env


def measure(name: str, wrong: str, **options: object) -> None:
    if not (DATA / name).is_dir():
        print(f"{name}: skipped, for want of {DATA / name}")
        return
    env = make_env(name, {"data": DATA / name, **options})
    tasks, right, baseline = env.unwrapped.tasks, 0, 0
    for task in tasks:
        env.reset(options={"task": task})
        info = env.step(env.unwrapped.walkthrough()[0])[4]
        right += info["won"] and info.get("correct", True)
        env.reset()
        info = env.step(wrong)[4]
        baseline += info.get("correct", info["won"])
    print(f"{name}: {right} of {len(tasks)} reference answers score; {wrong!r} scores {baseline}")


if __name__ == "__main__":
    measure("hotpotqa", "finish[unknown]")
    measure("humaneval", "return None", run_code=True)
