"""What Airflow lists of this provider."""

from typing import Any


def get_provider_info() -> dict[str, Any]:
    hook = "powerdag_airflow.hooks.powerjob"
    notifiers = (
        "webhook.WebhookNotifier",
        "mail.MailNotifier",
        "dingtalk.DingTalkNotifier",
        "robots.WeComNotifier",
        "robots.FeishuNotifier",
    )
    return {
        "package-name": "powerdag-airflow",
        "name": "PowerDag",
        "description": "Runs PowerJob workflows as native DAGs.",
        "operators": [{"integration-name": "PowerJob", "python-modules": ["powerdag_airflow.operators"]}],
        "hooks": [{"integration-name": "PowerJob", "python-modules": [hook]}],
        "triggers": [
            {
                "integration-name": "PowerJob",
                "python-modules": ["powerdag_airflow.triggers.child", "powerdag_airflow.triggers.remote"],
            }
        ],
        "connection-types": [{"hook-class-name": f"{hook}.PowerJobHook", "connection-type": "powerjob"}],
        "notifications": [f"powerdag_airflow.notifications.{name}" for name in notifiers],
        "config": {
            "powerdag": {
                "description": "Settings of the powerdag-airflow provider.",
                "options": {
                    "allow_saving": {
                        "description": "Lets people who may edit every DAG save workflow files from the web editor "
                        "into the dags folder. A workflow file is code that workers run.",
                        "version_added": "0.1.0",
                        "type": "boolean",
                        "example": None,
                        "default": "False",
                    }
                },
            }
        },
    }
