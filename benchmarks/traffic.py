"""The bytes that pass between workers and the API server, both ways and with their headers, as a workflow grows."""

import json
import socket
import socketserver
import tempfile
import threading
import time
from contextlib import suppress

from benchmarks import shapes
from benchmarks.measure import row
from tests.airflow_stack import Airflow, tuned_settings
from tests.waiting import until

WORK = [(shapes.chain, "tasks"), (shapes.fan, "tasks"), (shapes.chain, "fused")]
# Random printable text, which only its narrow alphabet lets anything compress.
JOBS_MODULE = """
import json
import random

ALPHABET = [chr(code) for code in range(33, 127) if chr(code) not in '"\\\\']


def append(ctx):
    params = json.loads(ctx.job_params)
    if params["reads"]:
        assert len(ctx.workflow_context[params["reads"]]) == 10_000
    ctx.append(params["appends"], "".join(random.Random(params["seed"]).choices(ALPHABET, k=10_000)))
"""


class Relay(socketserver.ThreadingTCPServer):
    """Passes each connection on to `target_port` on loopback, and counts what goes through."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.target_port = self.server_address[1], None
        self.bytes, self._counting = 0, threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _address):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.target_port)) as server:
            replies = threading.Thread(target=self._pass_on, args=(server, client), daemon=True)
            replies.start()
            self._pass_on(client, server)
            replies.join()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                with self._counting:
                    self.bytes += len(data)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)


def workflow(shape, execution, seed):
    """Each job reads what its first predecessor appended."""
    nodes = []
    for n, parents in shape.parents.items():
        params = {"reads": f"text_{parents[0]}" if parents else None, "appends": f"text_{n}", "seed": f"{seed} {n}"}
        nodes.append({"nodeId": n, "jobId": 1, "nodeParams": json.dumps(params)})
    edges = [{"from": a, "to": b} for a, b in shape.edges]
    jobs = [{"id": 1, "processorInfo": "traffic_jobs:append"}]
    return {"nodes": nodes, "edges": edges, "jobs": jobs, "execution": execution}


def moved(airflow, relay, shape, execution, seed):
    dag_id, before = f"{shape.name}_{shape.size}_{execution}", relay.bytes
    airflow.add(dag_id, workflow(shape, execution, seed))
    run_id = airflow.run(dag_id)
    until(lambda: airflow.state(dag_id, run_id) in ("success", "failed"), dag_id, 3600, 1)
    assert airflow.state(dag_id, run_id) == "success", airflow.task_states(dag_id, run_id)
    time.sleep(2)  # Its last task is still closing.
    assert relay.bytes > before, "the workers did not use the relay"
    return relay.bytes - before


def main(seed, sizes=(30, 300)):
    with tempfile.TemporaryDirectory() as root, Relay() as relay:
        through_relay = {"AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{relay.port}/execution/"}
        with Airflow(root, tuned_settings() | through_relay) as airflow:
            relay.target_port = airflow.port
            airflow.add("traffic_jobs.py", JOBS_MODULE)
            for shape, execution in WORK:
                small, large = (moved(airflow, relay, shape(size), execution, seed) for size in sizes)
                way = "fused" if execution == "fused" else "a task per node"
                against = f"ours, {shape(sizes[0])}: {small / 1e6:.2f} MB"
                row(
                    f"Bytes moved, {shape(sizes[1])}, {way}",
                    f"{large / 1e6:.2f} MB",
                    against,
                    f"grows {large / small:.1f}x",
                )
