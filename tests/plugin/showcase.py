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
