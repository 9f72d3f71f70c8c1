"""The gateway's parts that need no process: its networks, its choice of workers, its store and its options."""

import argparse
import asyncio
import random
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from powerdag_airflow.cli import gateway as command
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import Job
from powerdag_airflow.powerjob.gateway import networks, remote
from powerdag_airflow.powerjob.gateway.api import JobRequest
from powerdag_airflow.powerjob.gateway.cluster import Cluster
from powerdag_airflow.powerjob.gateway.messages import Heartbeat
from tests.gateway.rig import TOKEN


def order(**fields):
    return JobRequest(**{"app_name": "shop", "processor_info": "App"} | fields)


def beat(address, app="shop", tag="", **metrics):
    return Heartbeat.model_validate({"workerAddress": address, "appName": app, "tag": tag, "systemMetrics": metrics})


def chosen(beats, **fields):
    cluster = Cluster(60)
    for each in beats:
        cluster.receive_heartbeat(each)
    return [worker.address for worker in cluster.suitable(order(**fields))]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "gateway.example"])
def test_beyond_loopback_networks_are_needed(host):
    with pytest.raises(BadInput, match="--allow"):
        networks.for_listener(host, [" "])


@pytest.mark.parametrize("text", ["0.0.0.0/0", "::/0", "192.0.2.7/24", "office", "192.0.2.0/33"])
def test_networks_that_are_refused(text):
    with pytest.raises(BadInput, match="--allow"):
        networks.for_listener("127.0.0.1", [text])


def test_on_loopback_only_this_machine_is_allowed(monkeypatch):
    card = SimpleNamespace(family=socket.AF_INET, address="192.0.2.7")
    monkeypatch.setattr(networks.psutil, "net_if_addrs", lambda: {"eth0": [card]})
    allowed = networks.for_listener("localhost", [])
    assert [host in allowed for host in ("127.0.0.1", "192.0.2.7", "192.0.2.8")] == [True, True, False]


def test_listed_networks_are_all_that_is_allowed():
    allowed = networks.for_listener("0.0.0.0", ["192.0.2.0/24, 198.51.100.1", "0.0.0.0/8"])
    assert all(host in allowed for host in ("192.0.2.9", "::ffff:192.0.2.9", "198.51.100.1"))
    assert not any(host in allowed for host in ("127.0.0.1", "198.51.100.2", "0.0.0.0", ""))


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "127.0.0.1:0", "127.0.0.1:70000", "127.0.0.1:80@127.0.0.2:80", "127.0.0.1:80/x", "127.2:80"],
)
def test_claimed_addresses_that_are_refused(address):
    with pytest.raises(networks.Refused):
        asyncio.run(networks.for_listener("127.0.0.1", ["127.0.0.1"]).endpoint(address))


def test_no_strategy_picks_a_worker_of_another_app_or_one_not_designated():
    dice = random.Random(4)
    for _ in range(200):
        beats = [beat(f"w:{n}", dice.choice(["shop", "bank"]), dice.choice(["", "a", "b", "ab"])) for n in range(6)]
        names = dice.sample(["a", "b", "w:1", "w:2", ""], 2)
        found = chosen(
            beats,
            designated_workers=dice.choice([",", " , ", "，"]).join(names),
            dispatch_strategy=dice.choice([1, 2, 11]),
            dispatch_strategy_config=dice.choice(["", "a", "tagIn:b", "w:3"]),
        )
        named = [each for each in beats if {each.tag, each.worker_address} & set(filter(None, names))]
        assert sorted(found) == [each.worker_address for each in named if each.app_name == "shop"]


def test_which_worker_leads():
    beats = [beat("w:1", tag="gpu-big", score=1), beat("w:2", tag="gpu", score=2), beat("w:3", score=3)]
    assert chosen(beats) == ["w:3", "w:2", "w:1"]
    for rule, leader in (("tagIn:big", "w:1"), ("tagEquals:gpu", "w:2"), ("w:1,other", "w:1")):
        assert chosen(beats, dispatch_strategy=11, dispatch_strategy_config=rule)[0] == leader


def test_minimum_resources():
    beats = [beat("w:1", cpuProcessors=4, cpuLoad=2, jvmMaxMemory=2, jvmUsedMemory=1, diskTotal=10, diskUsed=5)]
    assert chosen(beats, min_cpu_cores=1.9, min_memory_space=1, min_disk_space=5)
    for need in ({"min_cpu_cores": 2}, {"min_memory_space": 1.1}, {"min_disk_space": 6}):
        assert not chosen(beats, **need)
    assert chosen([beat("w:1", cpuLoad=-1)], min_cpu_cores=8)


def test_an_address_that_passes_to_another_app():
    assert not chosen([beat("w:1"), beat("w:1", app="bank")])


@pytest.mark.parametrize(
    ("token", "options", "message"),
    [
        ("", [], "needs a token"),
        ("short", [], "needs a token"),
        (TOKEN, ["--token-file", "missing"], "cannot read the token"),
        (TOKEN, ["--worker-timeout", "nan"], "--worker-timeout"),
        (TOKEN, ["--state", "oracle://user:hunter2@host/name"], r"oracle://user:\*\*\*@host"),
        (TOKEN, ["--state", "postgresql://user:hunter2@host:port/name"], "neither a file nor a URL"),
        (TOKEN, [], "cannot listen"),
    ],
)
def test_the_command_refuses(monkeypatch, token, options, message):
    monkeypatch.setenv(command.TOKEN_VARIABLE, token)
    parser = argparse.ArgumentParser()
    command.configure(parser)
    assert parser.parse_args([]).host == "127.0.0.1"
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(BadInput, match=message):
        command.main(parser.parse_args(["--port", str(taken.getsockname()[1]), *options]))


def test_jobs_that_workers_cannot_run():
    assert remote.check(Job(processor_info="App", app_name="shop")) == []
    assert "appName" in remote.check(Job(processor_info="App"))[0]
    assert "container" in remote.check(Job(processor_info="3#App", processor_type="EXTERNAL", app_name="shop"))[0]


def test_the_gateway_does_not_import_airflow():
    script = "import sys, powerdag_airflow.cli.gateway, powerdag_airflow.powerjob.gateway.remote\n"
    script += "sys.exit('airflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
