import json
import random
from urllib.parse import quote

import pytest

from powerdag_airflow.core import masking


@pytest.fixture(autouse=True)
def _nothing_remembered(monkeypatch):
    monkeypatch.setattr(masking, "_remembered", frozenset())


def masked(text):
    return masking.mask(text, masking.secrets_in(text))


@pytest.mark.parametrize("secret", ["hunter2", "Zx9-aB.c_1", "sa1", "密码很长很长", "$ecret", "Pa$$w0rd!", "pw(1"])
@pytest.mark.parametrize(
    "template",
    [
        '{"user": "me", "password": "@@"}',
        '{"db": {"clientSecret":"@@"}, "n": 1}',
        '{\n  "password"\n  :\n  "@@"\n}',
        "{'api_key': '@@'}",
        r'{"body": "{\"access_token\":\"@@\"}"}',
        '{"headers": {"Authorization": "Bearer @@"}}',
        '{"headers": {"X-Api-Key": "@@"}}',
        "curl -H 'Authorization: Basic @@' h",
        "curl -H 'Cookie: @@' h",
        "curl -s -u 'me:@@' h",
        "postgresql://me:@@@db:5432/shop",
        "redis://:@@@db",
        "jdbc:mysql://db/shop?user=me&password=@@&useSSL=false",
        "jdbc:sqlserver://db;user=me;password=@@;encrypt=true",
        "jdbc:oracle:thin:me/@@@db:1521:x",
        "https://h/robot/send?access_token=@@",
        "export PGPASSWORD='@@'; psql",
        "user=me,pwd=@@,host=db",
        "mysql -hdb -P3306 -ume -p'@@' shop",
        "tool --db-password '@@' --verbose",
        "create user me with password '@@'",
        "<password>@@</password>",
        "db:\n  password: @@\n  port: 1",
    ],
)
def test_a_secret_is_hidden_and_nothing_else(template, secret):
    assert masked(template.replace("@@", secret, 1)) == template.replace("@@", "***", 1)


@pytest.mark.parametrize(
    "text",
    [
        '{"max_tokens": 100, "token_url": "https://h:8443/a@b", "bypass": "always", "key": "region"}',
        '{"headers": {"Authorization": "Bearer ${token}"}, "password": "{{ pw }}", "secret": null}',
        '{"append": {"token": "body.data.token"}}',
        'mysql -p"${PW}"; token=$(cat file); password=$CTX_pw',
        'token = fetch_token()\npassword = os.environ["PW"]',
        "mail me@example.com; mkdir -p out",
    ],
)
def test_ordinary_text_holds_no_secret(text):
    assert masking.secrets_in(text) == set()


def test_a_number_as_password():
    assert masked('{"password":123456,"n":1}') == '{"password":***,"n":1}'


def test_a_short_secret_does_not_eat_other_words():
    assert masking.mask("saved, password=sa", {"sa"}) == "saved, password=***"


def test_overlapping_secrets_leave_nothing():
    assert masking.mask("<abcdefgh>", {"abcde", "cdefgh", ""}) == "<***>"


def test_remembered_secrets_are_always_hidden():
    assert masking.mask_result(["hunter2"], set()) == ["hunter2"]
    masking.remember(["hunter2"])
    assert masking.mask_result(["hunter2"], set()) == ["***"]
    assert masking.mask("bad login hunter2", set()) == "bad login ***"


def test_any_password_is_hidden_in_every_escaped_form():
    chance = random.Random(1)
    for _ in range(300):
        secret = "Q" + "".join(chance.choices("\"'\\ &;,@/%{}$(中é\n", k=chance.randint(4, 10))) + "Z"
        inner = json.dumps({"password": secret}, ensure_ascii=chance.random() < 0.5)
        for params in (inner, json.dumps({"body": inner}), f"db://me:{quote(secret, safe='')}@h"):
            secrets = masking.secrets_in(params)
            for text in (params, secret, json.dumps(secret), quote(secret, safe="")):
                assert not set("QZ") & set(masking.mask(text, secrets)), (params, text)


@pytest.mark.parametrize("unit", ['token="', "token=", "://a:", "curl ", "mysql ", '"\\', "\\", "cookie:", "--a"])
def test_long_repetitive_text_ends(unit):
    text = unit * (200_000 // len(unit)) + " \npassword=hunter2"
    assert "hunter2" not in masked(text)
