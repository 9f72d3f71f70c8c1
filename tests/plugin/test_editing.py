"""The editor in Chromium, against the real routes and a real folder. Above all, that no work is lost."""

import re

import pytest
from playwright.sync_api import expect

from tests.plugin.browser import button, confirm, connect, node, page_for
from tests.plugin.editing import choose, deselect, downloaded, field, piece, problems, save, state, unfold, upload
from tests.plugin.editor_server import Folder, editor_app, served
from tests.plugin.workflows import decision, job, workflow

OFFICIAL = "tech.powerjob.official.processors.impl"
BIG = 2**63 - 1
CRON = {"timeExpressionType": "CRON", "timeExpression": "0 0 9 * * ?", "timezone": "Asia/Shanghai"}


def two_nodes(first="甲", second="乙", **fields):
    return workflow([job(1, first), job(BIG, second, **{"x-note": [1.5, None]})], f"1>{BIG}", **fields)


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    """One page for all, since loading the app takes longer than most of these tests."""
    folder = Folder(tmp_path_factory.mktemp("dags"))
    with editor_app(folder) as app, served(app) as server, page_for(browser, server, None) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        yield folder, page, server.url


@pytest.fixture
def folder(site):
    for name in site[0].names():
        (site[0].path / name).unlink()
    return site[0]


@pytest.fixture
def page(site):
    return site[1]


@pytest.fixture
def edit(site, folder):
    """Opens a file that holds the document, or with none a new one."""
    _, page, url = site

    def edit(document=None):
        if document:
            folder.write("a.json", document)
        page.goto(f"{url}/powerdag/#/editor" + ("?file=a.json" if document else ""))
        expect(problems(page)).to_have_attribute("aria-busy", "false")

    yield edit
    page.goto(f"{url}/api/v2/dags/none")
    page.evaluate("sessionStorage.clear(); localStorage.clear()")


def rename_node(page, old, new):
    node(page, old).click()
    field(page, "Name").fill(new)


def test_two_peoples_changes_merge_and_a_clash_shows_both_sides(page, folder, edit):
    edit(two_nodes())
    rename_node(page, "甲", "mine")
    folder.write("a.json", two_nodes(second="theirs"))
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Their changes are now here with yours: Node “theirs”")
    expect(node(page, "theirs")).to_be_visible()
    save(page)
    assert folder.read("a.json") == two_nodes("mine", "theirs")

    # Also for work that the tab has kept.
    field(page, "Name").fill("mine again")
    folder.write("a.json", two_nodes("theirs too", "theirs", wfName="日报"))
    page.reload()
    expect(page.get_by_role("dialog").locator(".differs")).to_contain_text(["theirs too", "mine again"])
    page.get_by_role("radio", name="Yours").check()
    button(page, "Merge").click()
    save(page)
    assert folder.read("a.json") == two_nodes("mine again", "theirs", wfName="日报")


def test_an_import_is_a_new_file_and_replaces_nothing_unseen(page, folder, edit):
    edit(two_nodes())
    rename_node(page, "甲", "unsaved")
    other = workflow([job(5, "imported")])
    upload(page, "a.json", other, "utf-16")
    button(page.get_by_role("dialog"), "Discard").click()
    expect(state(page)).to_have_text("New, not saved")
    button(page, "Save").click()
    expect(page.get_by_role("dialog", name="a.json exists already")).to_contain_text("甲")
    button(page, "Cancel").click()
    field(page, "File name").fill("导入")
    page.keyboard.press("Enter")
    save(page)
    assert (folder.read("a.json"), folder.read("导入.json")) == (two_nodes(), other)
    page.reload()
    expect(node(page, "imported")).to_be_visible()


def test_a_slip_in_json_stops_a_save_and_reverts_nothing(page, folder, edit):
    edit(two_nodes())
    node(page, "甲").click()
    unfold(page, "The node as JSON")
    field(page, "The node as JSON").fill('{"jobId": 1, "nodeName": "甲", "timeLimit": 500')
    field(page, "Name").fill("renamed")
    deselect(page)
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    expect(problems(page)).to_contain_text("“The node as JSON” is not JSON")
    assert folder.read("a.json") == two_nodes()

    button(problems(page), "renamed").click()
    field(page, "The node as JSON").press("Control+End")
    page.keyboard.type("}")
    expect(page.get_by_role("alert")).to_have_count(0)
    save(page)
    assert folder.read("a.json")["peWorkflowDAG"]["nodes"][0] == job(1, "renamed", timeLimit=500)


def test_a_shared_job_changes_for_one_node_unless_all_are_chosen(page, folder, edit):
    shell = {"id": 9, "processorInfo": f"{OFFICIAL}.script.ShellProcessor", "jobParams": "echo shared"}
    folder.write("jobs.json", [shell])
    own = workflow([job(1, "一"), job(2, "二", jobId=1), job(3, "三", jobId=1)])["jobs"]
    edit(workflow([job(1, "一"), job(2, "二", jobId=1), job(3, "三", jobId=1), job(9, "外")]) | {"jobs": own})
    node(page, "一").click()
    expect(field(page, "Parameters")).to_have_count(0)
    field(page, "Script").fill("echo one")
    node(page, "二").click()
    page.get_by_role("radio", name="Change it for all of them").check()
    field(page, "Script").fill("echo rest")
    node(page, "外").click()
    expect(field(page, "Script")).to_have_text("echo shared")
    field(page, "Script").fill("echo own")
    save(page)
    saved = folder.read("a.json")
    scripts = {each["id"]: each["processorInfo"] for each in saved["jobs"]}
    ran = [each.get("nodeParams") or scripts[each["jobId"]] for each in saved["peWorkflowDAG"]["nodes"]]
    assert (ran, folder.read("jobs.json")) == (["echo one", "echo rest", "echo rest", "echo own"], [shell])


def test_a_rename_moves_the_file_even_if_its_answer_is_lost(page, folder, edit):
    edit(two_nodes(dagId="daily", **CRON))
    field(page, "File name").fill("销售/b")
    rename_node(page, "甲", "first")
    page.route("**/editor/file?*was=*", lambda route: (route.fetch(), route.abort()), times=1)
    button(page, "Save").click()
    expect(page.get_by_role("alert").last).to_be_visible()
    assert folder.names() == ["销售/b.json"]
    field(page, "Name").fill("second")
    save(page)
    expect(page).to_have_url(re.compile("b.json$"))
    assert (folder.names(), folder.read("销售/b.json")) == (["销售/b.json"], two_nodes("second", dagId="daily", **CRON))


def test_leaving_asks_first_and_a_save_that_was_left_is_found_again(page, folder, edit):
    edit()
    piece(page, "Job").click()
    field(page, "Script").fill("true")
    page.get_by_role("link", name="Workflows").click()
    button(page.get_by_role("dialog", name="Discard your changes?"), "Cancel").click()

    held = []
    page.route("**/editor/file?*", lambda route: held.append(route), times=1)
    button(page, "Save").click()
    expect(state(page)).to_have_text("Saving…")
    held[0].fetch()
    with page.expect_event("dialog") as asked:
        page.reload()
    assert asked.value.type == "beforeunload"
    expect(state(page)).to_have_text("Saved")
    rename_node(page, "Job 1", "later")
    save(page)
    assert folder.read("new_workflow.json")["peWorkflowDAG"]["nodes"][0]["nodeName"] == "later"


def test_drawing_by_clicks_with_faults_in_the_screens_words(page, folder, edit):
    edit()
    for number in "123":
        piece(page, "Job").click()
        expect(problems(page)).to_contain_text(f"Job {number} Fill in what it runs.")
        field(page, "Script").fill(f"echo {number}")
    assert len({node(page, f"Job {number}").bounding_box()["x"] for number in "123"}) == 3
    unfold(page, "Retries and limits")
    field(page, "Retries").fill("-3")
    expect(problems(page)).to_have_text("Job 3 “Retries” cannot be negative.")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved")

    page.get_by_role("heading", name="Job #3").click()
    page.keyboard.press("Backspace")
    node(page, "Job 3").click()
    page.keyboard.press("Backspace")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert [each["processorInfo"] for each in downloaded(page, page)["jobs"]] == ["echo 1", "echo 2"]

    connect(page, "Job 1", "Job 2")
    expect(page.locator(".react-flow__edge")).to_have_count(1)
    expect(page.locator(".canvas")).to_have_attribute("aria-busy", "false")
    connect(page, "Job 2", "Job 1")
    expect(problems(page)).to_contain_text("The edges form a cycle: Job 1 → Job 2 → Job 1.")
    widths = page.locator(".react-flow__edge-path").evaluate_all("paths => paths.map(path => path.getBBox().width)")
    assert max(widths) > 100  # Half a card, so it is not behind them.


def test_it_says_when_nothing_will_fire(page, folder, edit):
    folder.paused["a"] = True
    edit(two_nodes(**CRON, status=2))
    expect(problems(page)).to_contain_text("Nothing will fire: the schedule is switched off.")
    page.get_by_role("checkbox", name="Schedule enabled").check()
    button(page, "Unpause").click()
    expect(page.get_by_role("region", name="Fire times")).to_contain_text(re.compile("Next fire times.* 09:00:00"))
    assert downloaded(page, page) == two_nodes(**CRON)
    field(page, "Expression").fill("0 0 9 30 2 ?")
    expect(problems(page)).to_contain_text("Nothing will fire: the schedule has no time left")
    field(page, "Expression").fill("0 0 9 * * ?")
    unfold(page, "More")
    field(page, "DAG id").fill("new")
    expect(problems(page)).to_contain_text("Airflow pauses a new DAG")


def test_a_trial_refuses_a_typo_and_its_answer_goes_with_the_sample(page, edit):
    nodes = [decision(1, "大单？", "context.size == 'big'"), job(2, "审批"), job(3, "放行")]
    edit(workflow(nodes, "1>2:true 1>3:false"))
    page.get_by_role("tab", name="Try decisions").click()
    field(page, "Sample context").fill('"size": "big"}')
    button(page, "Try").click()
    expect(page.get_by_role("alert")).to_contain_text("should be a JSON object")
    field(page, "Sample context").fill('{"szie": "big"}')
    button(page, "Try").click()
    expect(page.get_by_text('No decision reads "szie"')).to_be_visible()
    expect(node(page, "审批")).to_contain_text("Cancelled")
    field(page, "Sample context").fill('{"size": "big"}')
    expect(node(page, "审批")).not_to_contain_text("Cancelled")
    button(page, "Try").click()
    expect(node(page, "审批")).to_contain_text("Would run")

    page.get_by_role("tab", name="Properties").click()
    node(page, "大单？").click()
    field(page, "Script").fill("context.size == == 1")
    expect(page.locator(".cm-lintRange-error")).to_have_text("=")


def add(page, group, **values):
    button(page.get_by_role("group", name=group, exact=True), "Add").last.click()
    for label, value in values.items():
        field(page.get_by_role("group", name=group, exact=True), label).last.fill(value)


def test_forms_write_what_was_typed_and_keep_the_rest(page, folder, edit):
    edit({"success": True, "data": two_nodes(id=BIG)})
    choose(page, "Schedule", "Daily time interval")
    for label, value in (("Interval", "30"), ("Start time of day", "09:00"), ("End time of day", "18:00")):
        field(page, label).fill(value)
    page.get_by_role("checkbox", name="Mon").check()
    page.get_by_label("Time zone").fill("UTC")
    unfold(page, "Parameters")
    add(page, "Parameters", Key="regions", Default='["eu", "us"]')
    unfold(page, "Alarms")
    add(page, "Alarms")
    choose(page, "Channel", "DingTalk")
    field(page, "Connection").fill("ops")

    node(page, "乙").click()
    choose(page, "Kind", "HTTP request")
    field(page, "URL").press_sequentially("http://a/b")
    add(page, "Headers", Key="X-Id", Value="7")
    choose(page, "Run when", "Always")
    unfold(page, "Run it for each item")
    field(page, "List").fill("context.regions")
    save(page)

    daily = {"interval": 30, "startTimeOfDay": "09:00", "endTimeOfDay": "18:00", "daysOfWeek": [1]}
    expected = two_nodes(id=BIG, timeExpressionType="DAILY_TIME_INTERVAL", timeExpression=daily, timezone="UTC")
    expected |= {"params": {"regions": {"default": ["eu", "us"]}}, "alarms": [{"type": "dingtalk", "connId": "ops"}]}
    expected["peWorkflowDAG"]["nodes"][1] |= {"runWhen": "always", "forEach": {"items": "context.regions"}}
    expected["jobs"][1] |= {"processorType": "BUILT_IN", "processorInfo": f"{OFFICIAL}.HttpProcessor"}
    expected["jobs"][1]["jobParams"] = {"url": "http://a/b", "headers": {"X-Id": "7"}}
    assert folder.read("a.json") == {"success": True, "data": expected}


def test_the_library_copy_and_paste_and_undo(page, folder, edit):
    folder.write("jobs.json", [{"id": 9, "jobName": "清理日志", "processorType": 2, "processorInfo": "true"}])
    folder.write("other.json", workflow([job(9, "x")], wfName="周报") | {"jobs": []})
    edit(two_nodes())
    page.get_by_role("tab", name="Library").click()
    page.get_by_role("searchbox").fill("清理")
    expect(page.locator(".results li")).to_have_text(re.compile("Used by 1: 周报"))
    button(page.locator(".results"), "Add").click()
    expect(node(page, "清理日志")).to_be_visible()

    node(page, "甲").click()
    page.keyboard.press("Control+c")
    for _ in range(2):
        page.keyboard.press("Control+v")
    expect(node(page, "甲")).to_have_count(3)
    page.keyboard.press("Control+z")
    expect(node(page, "甲")).to_have_count(2)
    save(page)
    saved = folder.read("a.json")
    assert [each["jobId"] for each in saved["peWorkflowDAG"]["nodes"]] == [1, BIG, 9, saved["jobs"][2]["id"]]

    laid_out = re.compile(re.escape(node(page, "乙").evaluate("node => node.style.transform")))
    node(page, "乙").drag_to(page.locator(".react-flow__pane"), target_position={"x": 150, "y": 60}, steps=3)
    expect(node(page, "乙")).not_to_have_attribute("style", laid_out)
    button(page, "Auto-layout").click()
    expect(node(page, "乙")).to_have_attribute("style", laid_out)
    page.get_by_role("tab", name="Properties").click()
    rename_node(page, "乙", "unwanted")
    confirm(page, "Discard changes", "Discard")
    expect(node(page, "乙")).to_be_visible()


def test_it_follows_airflow_into_chinese(page, edit):
    edit(workflow([job(1, "甲")], scripts={1: ""}))
    page.evaluate("localStorage.i18nextLng = 'zh-CN'; dispatchEvent(new Event('storage'))")
    expect(page.get_by_role("region", name="问题")).to_have_text("甲 请填写要运行的内容。")
    expect(field(page, "名称")).to_be_visible()
