"""`--anonymous` leaves no folder's name in the description of a run."""

import os
import shutil

from callproof.trace.anonymous import anonymous

WORDS = {
    "/home/ann/My Secret/app.py": "app.py",
    "secret plans/app.py": "app.py",
    "../secret/app.py": "app.py",
    "/home/o'secret, ann/app.py": "app.py",
    "-I/home/ann/secret": "-I...",
    "-Lsecret/secret": "-L...",
    "-Wl,-rpath,/opt/secret": "-Wl,-rpath,...",
    "-o/secret/app": "-oapp",
    "--input=secret/a b/in.dat": "--input=in.dat",
    "FILES=/secret/a.so:/secret x/b.so": "FILES=a.so:b.so",
    "secret/": "...",
    "--size=8": "--size=8",
    "-Isecret": "-I...",
    "-xc": "-xc",
    "secret plans/a.c": "a.c",
    "/bin/sh": "sh",
    "-c": "-c",
    "cat secret/a '/my secret/b' /my\\ secret/c >secret/d": "cat a 'b' c >d",
}


def test_an_anonymous_trace_has_no_host_and_no_folders(recorded, stress, tmp_path):
    (folder := tmp_path / "my secret/secret too").mkdir(parents=True)
    command = [os.path.relpath(shutil.copy(stress, folder)), "marks", 1, folder, *WORDS]
    env = {"LD_LIBRARY_PATH": f"{folder}:/absent/secret", "UR_LOG_FILE": "secret/log"}
    trace = recorded(command, env=env, anonymous=True).trace
    assert trace.info.host is None
    assert trace.info.command == ("stress", "marks", "1", "...", *WORDS.values())
    assert trace.info.environment["UR_LOG_FILE"] == "log"
    described = repr((trace.info, trace.processes))
    assert "/" not in described
    assert "secret" not in described


def test_a_warning_keeps_its_words():
    warning = "{} is no known release of UR, so say which. Record with --ur-header {}"
    facts = {"warnings": [warning.format("/my secret/lib/libur.so", "path/to/ur_api.h")]}
    assert anonymous(facts) == {"warnings": [warning.format("libur.so", "ur_api.h")]}
