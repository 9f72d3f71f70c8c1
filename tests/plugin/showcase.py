"""A workflow with a node in every state, and a child. Its node 8 always fails."""

from tests.plugin.workflows import decision, job, nested, workflow

PASSWORD = "hunter2-secret"
MARKUP = '<img src=x onerror="document.title=1">'

SCRIPTS = {
    1: 'sleep 1; echo "rows=18240" >> "$POWERDAG_APPEND"; echo 18240 orders "$@"',
    5: "echo 汇率服务超时; exit 1",
    6: "sleep 1; echo refunds",
    8: "echo 对账差额 12.50 元; exit 1",
}

PARENT = workflow(
    [
        job(1, "抽取订单", nodeParams=f"--db orders --password={PASSWORD}"),
        decision(2, "全量同步？", "context.mode == 'full'"),
        nested(3, "重建数据仓库", 2),
        job(4, "增量合并"),
        job(5, "刷新汇率", skipWhenFailed=True),
        job(6, "Load refunds"),
        job(7, "旧版报表", enable=False),
        job(8, "财务对账"),
        job(9, "发送日报"),
    ],
    "1>2 2>3:true 2>4:false 3>8 4>8 1>5 5>6 6>8 1>7 8>9",
    SCRIPTS,
    id=1,
    dagId="settlement",
    wfName="每日订单结算",
    wfDescription="Nightly settlement of orders and refunds",
)
CHILD = workflow(
    [job(1, MARKUP, jobId=21), job(2, "汇总", jobId=22)],
    "1>2",
    {21: f"echo '{MARKUP}'"},
    id=2,
    dagId="warehouse",
    wfName="重建数据仓库",
)
BUNDLE = {"workflows": [PARENT, CHILD]}

HAND_WRITTEN = """
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG
from powerdag_airflow.operators import JobOperator

with DAG("mixed", tags=["powerdag"], is_paused_upon_creation=False):
    EmptyOperator(task_id="plain") >> JobOperator(task_id="ours", job="builtins:bool")
with DAG("only_tagged", tags=["powerdag"], is_paused_upon_creation=False):
    EmptyOperator(task_id="plain")
"""


def wide(columns=25, rows=40):
    """A thousand nodes in one task, each after two of the row above."""
    nodes = [job(number, f"分区 {number}", jobId=1) for number in range(columns * rows)]
    edges = (
        f"{(row - 1) * columns + above}>{row * columns + column}"
        for row in range(1, rows)
        for column in range(columns)
        for above in (column, column + 1 if column + 1 < columns else column - 1)
    )
    return workflow(nodes, " ".join(edges), execution="fused") | {"jobs": [{"id": 1, "processorInfo": "builtins:bool"}]}


def scenes(folder):
    """By file name. They are parsed with the rest, so that no test waits for its own."""

    def fails_once(name):
        return f"test -e {folder}/{name} || {{ touch {folder}/{name}; echo 连接被重置; exit 1; }}"

    flaky = workflow([job(1, "flaky")], "", {1: fails_once("flaky")}, execution="fused")
    flaky["jobs"][0] |= {"instanceRetryNum": 1, "retryDelay": 1500}

    pooled = workflow([job(1, "one"), job(2, "two", jobId=1)], "", {1: "sleep 600"}, pools={"数据库": 1})
    pooled["jobs"][0]["pool"] = "数据库"

    steps = [job(number, f"step {number}", jobId={1: 1, 30: 2}.get(number, 3)) for number in range(1, 41)]
    chain = workflow(steps, " ".join(f"{number}>{number + 1}" for number in range(1, 40)), execution="fused")
    chain["jobs"] = [
        {"id": 1, "processorInfo": "scene_jobs:talk"},
        {"id": 2, "processorInfo": "scene_jobs:fail_once", "jobParams": f"{folder}/chain"},
        {"id": 3, "processorInfo": "builtins:bool"},
    ]

    ask = workflow([job(1, "发布审批")], id=32, dagId="sign_off")
    ask["jobs"][0] |= {
        "processorType": "OPERATOR",
        "processorInfo": "airflow.providers.standard.operators.hitl:ApprovalOperator",
        "jobParams": {"subject": "可以发布吗？", "body": MARKUP, "params": {"note": "none", "servers": 3}},
    }
    inner = workflow([job(41, "inner")], "", {41: f"{fails_once('inner')}; sleep 600"}, id=42, dagId="callee")
    return {
        "flaky": flaky,
        "again": workflow([job(1, "again")], "", {1: f"sleep 0.5; {fails_once('again')}"}),
        "pooled": pooled,
        "chain": chain,
        "talker": workflow(steps[:1], execution="fused") | {"jobs": chain["jobs"][:1]},
        "scene_jobs.py": SCENE_JOBS,
        "release": {"workflows": [workflow([nested(1, "sign off", 32)], id=31, dagId="release"), ask]},
        "caller": {"workflows": [workflow([nested(1, "child", 42)], id=41, dagId="caller"), inner]},
    }


SCENE_JOBS = """
from pathlib import Path

def talk(ctx):
    for number in range(1, 1201):
        ctx.log.info("第 %d 行", number)

def fail_once(ctx):
    if not Path(ctx.job_params).exists():
        Path(ctx.job_params).touch()
        raise KeyError("day")
"""
