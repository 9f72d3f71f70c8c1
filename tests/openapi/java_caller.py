"""The real powerjob-client in a JVM of its own."""

import json
import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest

from tests.programs import needs

SOURCE = Path(__file__).parent / "caller"
IN_CI = "5.1.1"

_class_paths = {}


class Refused(Exception):
    """The client returned a failed ResultDTO."""


class Thrown(Exception):
    """The client threw."""


def versions(*others):
    return pytest.mark.parametrize("version", [IN_CI, *(pytest.param(each, marks=pytest.mark.slow) for each in others)])


def _build(folder, version):
    needs("java", "javac", "mvn")
    folder.mkdir()
    shutil.copy(SOURCE / "pom.xml", folder)
    maven = ["mvn", "-B", "-q", f"-Dpowerjob.version={version}", "-Dmdep.outputFile=jars"]
    run = partial(subprocess.run, cwd=folder, check=True)
    run([*maven, "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"])
    class_path = f"{folder}{os.pathsep}{(folder / 'jars').read_text()}"
    run(["javac", "-proc:none", "-cp", class_path, "-d", folder, SOURCE / "Caller.java"])
    return class_path


class JavaCaller:
    """Has each method of PowerJobClient, and `logIn(addresses, app, password)`. A method returns its result's data."""

    def __init__(self, folder, version):
        if version not in _class_paths:
            _class_paths[version] = _build(folder / "caller", version)
        java = ["java", "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"]
        self._process = subprocess.Popen(
            [*java, "-cp", _class_paths[version], "Caller"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def __getattr__(self, method):
        def call(*arguments):
            print(json.dumps([method, *arguments]), file=self._process.stdin, flush=True)
            result = json.loads(self._process.stdout.readline())
            if "thrown" in result:
                raise Thrown(result["thrown"])
            if not result["success"]:
                raise Refused(result["message"])
            return result.get("data")

        return call
