"""A key and a gateway's headers go only where they belong, and are never stored or shown."""

import json

import pytest
from endpoint import Endpoint, Response, completion, error
from keepers import keeper
from lab import in_turn, learner

import mulligan

KEY, HEADER = "sk-abc/def+0123456789", "gateway/secret-0123456789"


def everything(run, cli, tmp_path):
    if any(run.episodes()):
        cli("view", run.folder, "--out", "page.html")
    files = [*run.folder.iterdir(), *tmp_path.glob("page.html")]
    return b"".join(file.read_bytes() for file in files).decode(errors="replace") + str(run.stopped)


def test_the_environments_key_goes_to_its_own_address_or_where_it_is_named(lab, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    run = lab.run(in_turn(error(401, "No key.")))
    assert (lab.server.keys, "--api-key-env" in run.stopped) == (["Bearer none"], True)
    lab.resume(run, learner, api_key_env="OPENAI_API_KEY")
    assert (run.stopped, set(lab.server.keys)) == (None, {f"Bearer {KEY}", "Bearer none"})


@pytest.mark.parametrize("whose", ["reflector", "embedding", "arm"])
def test_a_gateways_headers_go_to_the_runs_own_address_alone(lab, monkeypatch, whose):
    monkeypatch.setenv("OPENAI_BASE_URL", lab.server.url)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gate: {HEADER}\nauthorization: Bearer gate")
    monkeypatch.setenv("OTHER_KEY", "other")
    monkeypatch.setenv("OPENAI_ORG_ID", "org")
    with Endpoint(lambda request: keeper(request, learner)) as other:
        own = {"base_url": other.url, "api_key_env": "OTHER_KEY"}
        settings = {f"{whose}_{name}": value for name, value in own.items()}
        settings = {"arm": {"far": own}, "arms": "retry,far"} if whose == "arm" else settings
        settings |= {"embedding_model": "e"} if whose == "embedding" else {}
        lab.run(**{"arms": "relevant"} | settings)
    assert (lab.server.headers["X-Gate"], set(lab.server.keys)) == (HEADER, {"Bearer gate"})
    assert (set(other.keys), other.headers["X-Gate"]) == ({"Bearer other"}, None)
    assert other.headers["OpenAI-Organization"] is None


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize("slash", ["/", "\\/", "\\u002F", "%2f"])
def test_what_a_server_echoes_is_not_stored(lab, cli, tmp_path, monkeypatch, status, slash):
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gate: Basic {HEADER}")
    body = json.dumps(completion("Action: open red").body | {"echo": [KEY, HEADER]})
    run = lab.run(
        in_turn(Response(status, body.replace("/", slash))), api_key_env="MY_KEY", tasks=1
    )
    assert "0123456789" not in everything(run, cli, tmp_path)


def test_a_header_that_is_a_plain_word_leaves_replies_alone(lab, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Title: doorways")
    assert lab.once(in_turn("Thought: doorways\nAction: open red")).steps[0].thought == "doorways"


@pytest.mark.parametrize(
    "flags",
    [
        ["--set", "actor.token=sk-hunter2hunter2hunter2"],
        ["--set", "actor.access_token=hunter2hunter2"],
        ["--extra", "user=Bearer hunter2hunter2"],
        ["-o", "server=https://me:hunter2@127.0.0.1"],
        ["--sweep", "base_url=http://me:hunter2@127.0.0.1/v1,http://me:hunter2@127.0.0.1/v1"],
    ],
)
def test_a_credential_in_a_setting_is_refused_unseen(cli, tmp_path, flags):
    done = cli("run", "household", "--model=m", *flags, status=2)
    assert ("a key or a password" in done.stderr, "hunter2" in done.stderr) == (True, False)
    assert not (tmp_path / "runs").exists()


def test_a_proxy_variable_does_not_capture_this_machine(lab, monkeypatch):
    with Endpoint(in_turn(error(502, "A proxy."))) as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert (lab.run(retries=0).stopped, proxy.requests) == (None, [])


def test_one_seed_for_every_call_is_refused(lab):
    with pytest.raises(mulligan.InputError, match="Give --seed"):
        lab.run(extra={"seed": 42})


def test_the_authorization_of_the_environments_address_goes_to_no_other(lab, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: Bearer {HEADER}")
    lab.once(learner)
    assert set(lab.server.keys) == {"Bearer none"}
